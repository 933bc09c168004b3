"""What has been sent to the phone, with its secrets. It is kept in a private file, so that it outlasts a restart."""

import hmac
import secrets

from pydantic import BaseModel, Field, ValidationError

from resolver.types.blocker import Decision
from service.base.home import Home, write_privately

CODE_DIGITS = 6


class SentRequest(BaseModel):
    """One request on the phone."""

    # Starts a reply in words.
    code: str = Field(repr=False)
    # The buttons that have not been pressed.
    button_secrets: dict[Decision, str] = Field(default={}, repr=False)
    # The settings that it was worded under. None until it has been sent, and when it must be sent again.
    sent_under: str | None = None
    is_whole: bool = False
    # By the server's clock. What was typed before is no reply to it.
    first_sent_at: int | None = None
    # The messages that are, or may be, on the phone.
    names: list[str] = []
    # The ids of the typed messages that were tried against its code.
    tried: list[str] = []
    closed_at: float | None = None
    # A confirmation or a refusal that has yet to be sent.
    to_say: str | None = None
    # The phone's answer to it has been confirmed, or is about to be.
    is_confirmed: bool = False

    def secret_for(self, decision: Decision) -> str:
        return self.button_secrets.setdefault(decision, secrets.token_urlsafe(16))

    def button_for(self, secret: str) -> Decision | None:
        buttons = self.button_secrets.items()
        return next((button for button, own in buttons if hmac.compare_digest(own.encode(), secret.encode())), None)


class Sent(BaseModel):
    """The requests sent to one topic, by blocker id."""

    topic: str = Field(default="", repr=False)
    requests: dict[str, SentRequest] = {}

    @classmethod
    def read(cls, home: Home, topic: str) -> "Sent":
        """Empty if the file is missing, damaged or another pairing's. What still waits is then sent anew."""
        try:
            sent = cls.model_validate_json(home.phone_sent.read_bytes())
        except (OSError, ValidationError):
            return cls(topic=topic)
        return sent if sent.topic == topic else cls(topic=topic)

    def write(self, home: Home) -> None:
        write_privately(home.phone_sent, self.model_dump_json())

    def new_code(self) -> str:
        taken = {request.code for request in self.requests.values()}
        while (code := f"{secrets.randbelow(10**CODE_DIGITS):0{CODE_DIGITS}}") in taken:
            pass
        return code

    def is_approval(self, secret: str) -> bool:
        return any(request.button_for(secret) == "approve" for request in self.requests.values())

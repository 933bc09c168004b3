"""Turns what arrives from the phone into answers. Whatever holds no live secret answers nothing."""

import re
from collections.abc import Callable
from functools import partial

from resolver.types.blocker import Answer, Decision
from service.base.errors import UserError
from service.notify.notice import Notice
from service.notify.notifier import Inbox
from service.notify.phone.sent import CODE_DIGITS, Sent, SentRequest
from service.notify.phone.server import Event
from service.notify.phone.wording import why_not_approve

_TYPED = re.compile(rf"\s*([0-9]{{{CODE_DIGITS}}})(?![0-9])[\s:,]*(.*)", re.DOTALL)
# So that a code cannot be guessed by trying.
MOST_TRIES = 20
_LONGEST_WORDS = 4096
_TOO_LATE = "Too late: that request no longer waits."


async def take_press(event: Event, sent: Sent, inbox: Inbox) -> None:
    for id, request in sent.requests.items():
        if decision := request.button_for(event.message):
            await _answer(id, request, inbox, partial(_as_pressed, decision))
            # Only now. Saved as spent before its answer is in the ledger, a press would be lost in a crash.
            del request.button_secrets[decision]
            return


async def take_typing(event: Event, sent: Sent, inbox: Inbox) -> None:
    """A reply is a request's code and then words. The server repeats old ones at each connection."""
    if any(event.id in request.tried for request in sent.requests.values()):
        return
    earlier = {
        id: request
        for id, request in sent.requests.items()
        if request.first_sent_at is not None and request.first_sent_at <= event.time and len(request.tried) < MOST_TRIES
    }
    typed = None if event.attachment or len(event.message) > _LONGEST_WORDS else _TYPED.fullmatch(event.message)
    for id, request in earlier.items():
        if typed and typed[1] == request.code and (words := typed[2].strip()):
            await _answer(id, request, inbox, partial(Notice.answer_in_words, words=words))
            request.tried.append(event.id)  # only now, as with a press
            return
    still_open = [request for request in earlier.values() if request.closed_at is None]
    for request in still_open:
        request.tried.append(event.id)
    if still_open:
        still_open[-1].to_say = (
            "Not taken: too many replies had no right code. Use the buttons."
            if len(still_open[-1].tried) == MOST_TRIES
            else f"Not taken. Send a request's {CODE_DIGITS} digits, a space, and your words, in under 4,000 bytes."
        )


def _as_pressed(decision: Decision, _notice: Notice) -> Answer:
    return Answer(answer=decision)


async def _answer(id: str, request: SentRequest, inbox: Inbox, meaning: Callable[[Notice], Answer]) -> None:
    if (notice := inbox.notice(id)) is None or request.closed_at is not None:
        # The daemon may have stopped between recording this very answer and confirming it.
        if not request.is_confirmed and (taken := await inbox.taken(id)):
            _confirm(request, *taken)
        # An unsent confirmation says more.
        request.to_say, request.closed_at = request.to_say or _TOO_LATE, request.closed_at or inbox.clock()
        return
    answer = meaning(notice)
    # An agent's next instruction is all the person's own, and approves nothing that they have not seen.
    is_seen = request.is_whole or (notice.kind == "turn" and bool(answer.reason))
    if answer.answer == "approve" and (refusal := why_not_approve(notice, inbox.settings(), is_whole=is_seen)):
        request.to_say = f"Not approved: {request.code}. {refusal}"
        return
    try:
        is_in_time = await inbox.answer(id, answer)
    except UserError as error:
        # It is sent again, with a new secret for the button that was spent.
        request.to_say, request.sent_under = str(error), None
        return
    request.closed_at = inbox.clock()
    if is_in_time:
        _confirm(request, notice, answer)
    else:
        request.to_say = _TOO_LATE


def _confirm(request: SentRequest, notice: Notice, answer: Answer) -> None:
    request.to_say, request.is_confirmed = f"Answered {request.code}: {_as_told(notice, answer)}.", True


def _as_told(notice: Notice, answer: Answer) -> str:
    label = notice.labels[answer.answer]
    if not (answer.reason or answer.choices):
        return label
    # Someone who typed "yes" to a permission must learn that it was skipped.
    return "your words" if answer.answer == "approve" else f"{label}, with your words"

"""The response that each expected fault gets."""

from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from ledger.errors import BadAnswer, Conflict, LedgerError, NotFound
from profiles.errors import ProfileError
from resolver.masking import mask
from resolver.types.validation import describe
from service.base.errors import ConfigError, Stopping
from service.base.limits import Crowded

STATUSES: dict[type[Exception], int] = {
    NotFound: 404,
    Conflict: 409,
    Crowded: 429,
    ConfigError: 409,
    ProfileError: 409,
    BadAnswer: 422,
    RequestValidationError: 422,
    LedgerError: 503,
    Stopping: 503,
}


def response_to(error: Exception) -> JSONResponse:
    detail = f"{mask(describe(error.errors()))}." if isinstance(error, RequestValidationError) else str(error)
    return JSONResponse({"detail": detail}, next(STATUSES[kind] for kind in type(error).__mro__ if kind in STATUSES))

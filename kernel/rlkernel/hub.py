"""Models from the Hugging Face hub, for plugins that depend on its client."""

import contextlib
import functools
from collections.abc import Iterator
from pathlib import Path

from huggingface_hub import constants, errors, get_session

from rlkernel.errors import InputError

__all__ = ["fetching"]

_TIMEOUT_SECONDS = 5


@contextlib.contextmanager
def fetching(name: str, *, what: str) -> Iterator[None]:
    """Wrap a block that loads ``name``, which is a local folder or a repository on the hub.

    If the hub does not answer, the cache alone is used: the client would retry each file for
    minutes. A failure becomes an ``InputError`` that begins with ``what``.
    """
    local, before = Path(name).is_dir(), constants.HF_HUB_OFFLINE
    if not local and (Path(name).is_absolute() or name.startswith((".", "~"))):
        raise InputError(f"{what} is not a folder")
    offline = not local and (before or not _reachable(constants.ENDPOINT))
    # Not local_files_only, which transformers does not pass on to every request.
    constants.HF_HUB_OFFLINE = before or offline
    try:
        yield
    except (OSError, ValueError, errors.EntryNotFoundError) as error:
        if refusal := _refusal(error):
            problem = f"was refused by the hub: {refusal}"
        elif offline:
            problem = "is not in the cache, and the hub cannot be reached; connect, or use a copy"
        else:
            cause = str(error).strip().partition("\n")[0]
            problem = f"cannot be loaded as a folder or from the hub: {cause}"
        raise InputError(f"{what} {problem}") from error
    finally:
        constants.HF_HUB_OFFLINE = before


def _refusal(error: BaseException | None) -> str | None:
    """The hub's own answer. The client and transformers wrap a 403 as a failure to connect."""
    while error and not isinstance(error, errors.HfHubHTTPError):
        error = error.__cause__ or error.__context__
    if not isinstance(error, errors.HfHubHTTPError) or error.response.status_code == 404:
        return None
    answer = error.response
    said = error.server_message or answer.headers.get("X-Error-Message", "")
    hint = ". Check the name, and your access: `hf auth login`" * (answer.status_code in {401, 403})
    return f"{answer.status_code} {answer.reason_phrase} {said:.300}".strip(" .") + hint


@functools.cache
def _reachable(endpoint: str) -> bool:
    try:
        answer = get_session().head(endpoint, timeout=_TIMEOUT_SECONDS)
    except Exception:  # The client's HTTP library, and so its errors, changes between releases.
        return False
    return bool(answer.status_code < 500)

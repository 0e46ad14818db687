from datetime import datetime


class ApiError(Exception):
    """A participant's request was understood and refused. The page acts on `code`."""

    def __init__(
        self,
        code: str,
        detail: str,
        status: int = 409,
        opens_at: datetime | None = None,
        retry_after_s: int | None = None,
    ) -> None:
        super().__init__(detail)
        self.code, self.detail, self.status, self.opens_at = code, detail, status, opens_at
        self.retry_after_s = retry_after_s


class ActionRefusedError(Exception):
    """A researcher's request was refused, and nothing has been changed."""

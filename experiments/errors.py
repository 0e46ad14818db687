from datetime import datetime


class RequestRefusedError(Exception):
    """A request that we understand and will not carry out. The page acts on `code`."""

    def __init__(
        self, code: str, detail: str, status: int = 409, opens_at: datetime | None = None
    ) -> None:
        super().__init__(detail)
        self.code, self.detail, self.status, self.opens_at = code, detail, status, opens_at


class ActionRefusedError(Exception):
    """Why a researcher's request cannot be carried out. Nothing has been changed."""

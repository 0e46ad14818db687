"""An outage is a failure of the database or storage, after which work is worth trying again."""

import errno

from botocore import exceptions as s3
from django.db import InterfaceError, OperationalError

DISK_FULL_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def is_outage(error: BaseException | None) -> bool:
    match error:
        case None:
            return False
        case OperationalError() | InterfaceError() | s3.ConnectionError() | s3.HTTPClientError():
            return True
        case s3.ClientError():
            return error.response["ResponseMetadata"]["HTTPStatusCode"] >= 500
        case OSError() if error.errno in DISK_FULL_ERRNOS:
            return True
    return is_outage(error.__cause__)

from concurrent.futures import ThreadPoolExecutor

from django.db import connection


def at_once(function, times):
    def call(_):
        try:
            return function()
        finally:
            connection.close()

    with ThreadPoolExecutor(times) as pool:
        return list(pool.map(call, range(times)))

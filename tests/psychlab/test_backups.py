import subprocess

import pytest

from tests.support.processes import manage
from tests.support.services import PostgreSQL, program

NEW_USER = """
    INSERT INTO auth_user (username, password, first_name, last_name, email, is_superuser,
                           is_staff, is_active, date_joined, last_login)
    VALUES ('researcher', '', '', '', '', true, true, true, now(), now())"""


@pytest.mark.slow
def test_a_restore_replaces_a_table_that_has_since_been_renamed_and_no_other(tmp_path):
    """Both databases are from before `jobs_pulse` was renamed."""

    def sql(url, statement):
        return subprocess.check_output([program("psql"), "-qtAc", statement, url], text=True)

    with PostgreSQL("-c", "fsync=off") as server:
        old_url, new_url = server.url, server.url.removesuffix("postgres") + "new"
        old_site = {"PSYCHLAB_HOME": tmp_path / "old", "DATABASE_URL": old_url}
        manage("migrate", "jobs", "0004", **old_site)
        sql(old_url, "CREATE DATABASE new TEMPLATE postgres")
        sql(new_url, "CREATE TABLE jobs_of_another_program ()")
        sql(old_url, NEW_USER)
        manage("backup", "--output", tmp_path / "site.zip", **old_site)
        manage(
            "restore", tmp_path / "site.zip", PSYCHLAB_HOME=tmp_path / "new", DATABASE_URL=new_url
        )
        tables = sql(new_url, "SELECT tablename FROM pg_tables WHERE tablename LIKE 'jobs%'")
        assert set(tables.split()) == {
            "jobs_job",
            "jobs_workerheartbeat",
            "jobs_of_another_program",
        }
        assert sql(new_url, "SELECT username FROM auth_user") == "researcher\n"

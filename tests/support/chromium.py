import shutil

# Chromium would otherwise try to reach its maker's servers.
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


def launch(playwright, *arguments, **options):
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    assert path, "Chromium is not on PATH."
    return playwright.chromium.launch(executable_path=path, args=[*QUIET, *arguments], **options)

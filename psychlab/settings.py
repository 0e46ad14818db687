"""A site is configured by the environment variables that docs/operating/site.md lists."""

import os
from datetime import timedelta
from urllib.parse import quote, urlsplit

import django_stubs_ext
import environ
from csp.constants import NONE, SELF, UNSAFE_INLINE
from django.conf import global_settings
from django.core.exceptions import ImproperlyConfigured
from django.http.request import split_domain_port

from .address import normalise_url
from .home import open_home, stored_secret

django_stubs_ext.monkeypatch()
# Any variable NAME can instead be read from the file that NAME_FILE names.
env = environ.FileAwareEnv()

HOME = open_home()
SECRET_KEY = env.str("PSYCHLAB_SECRET_KEY", "") or stored_secret(HOME / "secret-key", 48)
DEBUG = env.bool("PSYCHLAB_DEBUG", False)

PUBLIC_URL = normalise_url(env.str("PSYCHLAB_URL", ""))
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
if PUBLIC_URL:
    ALLOWED_HOSTS.append(split_domain_port(urlsplit(PUBLIC_URL).netloc)[0])
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
if PUBLIC_URL.startswith("https:"):
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_HSTS_SECONDS = 30 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = True
SILENCED_SYSTEM_CHECKS = [
    # The proxy redirects to HTTPS. Django would redirect localhost too, which has none.
    "security.W008",
    # Joining the browsers' preload list is for the domain's owner, and is hard to undo.
    "security.W021",
]

INSTALLED_APPS = [
    "psychlab",
    "analysis",
    "experiments",
    "stimuli",
    "jobs",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "rest_framework",
    "drf_spectacular",
    "axes",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "psychlab.middleware.skip_to_api",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "psychlab.middleware.limit_size",
    "psychlab.logins.remember_browser",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "psychlab.urls"
WSGI_APPLICATION = "psychlab.wsgi.application"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
]
AXES_HANDLER = "psychlab.logins.Handler"
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_CLIENT_IP_CALLABLE = "psychlab.logins.source"
AXES_FAILURE_LIMIT = 5
# Wrong passwords are remembered for this long.
AXES_COOLOFF_TIME = timedelta(days=1)
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_DISABLE_ACCESS_LOG = True
AXES_ENABLE_ADMIN = False
AXES_LOCKOUT_CALLABLE = "psychlab.logins.lockout_response"
SHARED_WITH = "experiments.studies.teams.shared_with"
JOB_ACCESS_CHECK = "psychlab.job_access.check"
TIME_ZONE = "UTC"

if env.str("DATABASE_URL", ""):
    database = env.db("DATABASE_URL")
    database["PASSWORD"] = env.str("DATABASE_PASSWORD", database["PASSWORD"]).strip()
else:
    database = {"ENGINE": "django.db.backends.sqlite3", "NAME": HOME / "psychlab.sqlite3"}
if database["ENGINE"].endswith("sqlite3"):
    database["OPTIONS"] = {
        # synchronous=FULL lets an acknowledged trial survive a power cut. secure_delete
        # overwrites erased answers at once, and jobs.compaction then removes stray copies.
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON",
        "transaction_mode": "IMMEDIATE",
        "timeout": 20,
    }
DATABASES = {"default": {**database, "CONN_MAX_AGE": 1800, "CONN_HEALTH_CHECKS": True}}
# Newcomers wait while this many are under way. The defaults come from docs/benchmarks/load.md.
MOST_AT_ONCE = env.int("PSYCHLAB_MOST_AT_ONCE", 0) or (
    300 if database["ENGINE"].endswith("sqlite3") else 600 * min(os.cpu_count() or 1, 4)
)
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

MEDIA_ROOT = HOME / "files"
if bucket := env.str("PSYCHLAB_S3_BUCKET", ""):
    s3 = {
        "bucket_name": bucket,
        "endpoint_url": env.str("PSYCHLAB_S3_URL", "") or None,
        "region_name": env.str("PSYCHLAB_S3_REGION", "") or "us-east-1",
        # Unless all three are given, boto3 takes MTurk's credentials from the environment.
        "access_key": env.str("PSYCHLAB_S3_ACCESS_KEY_ID").strip(),
        "secret_key": env.str("PSYCHLAB_S3_SECRET_ACCESS_KEY").strip(),
        "security_token": None,
    }
    if not (s3["access_key"] and s3["secret_key"]):
        raise ImproperlyConfigured("PSYCHLAB_S3_BUCKET needs its access key's id and secret.")
    STORAGES = global_settings.STORAGES | {
        "default": {"BACKEND": "storages.backends.s3.S3Storage", "OPTIONS": s3}
    }
DATASETS_FOLDER: str = env.str("PSYCHLAB_DATASETS", "")
STATIC_URL = "/static/"
# Serving from the installed packages spares every install a collectstatic step.
WHITENOISE_USE_FINDERS = True
WHITENOISE_MAX_AGE = 0

DATA_UPLOAD_MAX_MEMORY_SIZE = 1024 * 1024
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [SELF],
        "script-src": [SELF],
        "object-src": [NONE],
        "img-src": [SELF, "data:"],
        # jsPsych sets style attributes.
        "style-src": [SELF, UNSAFE_INLINE],
        "base-uri": [NONE],
    }
}
REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.JSONParser"],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "NUM_PROXIES": 1 if PUBLIC_URL else 0,
}
# Request rates are counted in each process's memory, so that no IP address is ever stored.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.locmem.LocMemCache",
        "OPTIONS": {"MAX_ENTRIES": 10_000},
    }
}
SPECTACULAR_SETTINGS = {"TITLE": "psychlab participant API", "VERSION": "1", "OAS_VERSION": "3.1.0"}

JOB_KINDS = {
    "render_set": ("stimuli.rendering.render_set", "default"),
    "tend_recruitment": ("experiments.payments.recruitment_job.run", "default"),
    "compact_database": ("jobs.compaction.run", "default"),
    "renew_reports": ("analysis.reports.stored.renew", "default"),
    "simulate_participants": ("experiments.participation.simulation.run", "render"),
    "render_chunk": ("stimuli.rendering.render_chunk", "render"),
    "render_questions": ("stimuli.question_sets.render", "render"),
    "import_upload": ("stimuli.uploads.import_upload", "render"),
    "extract_features": ("stimuli.features.extract_features", "gpu"),
    "prepare_design": ("experiments.studies.preparations.run", "gpu"),
    "simulate_teaching": ("analysis.teaching.simulation_job.run", "gpu"),
    "simulate_curricula": ("analysis.sweeps.simulations.run", "gpu"),
    "simulate_chunk": ("analysis.sweeps.simulations.run_chunk", "gpu"),
    "design_curricula": ("analysis.sweeps.designer_job.run", "gpu"),
    "build_report": ("analysis.reports.stored.run", "render"),
    "plan_study": ("analysis.power.stored.run", "render"),
    "measure_storage": ("psychlab.storage.tasks.measure", "render"),
    "free_storage": ("psychlab.storage.tasks.free", "render"),
    "build_demo_report": ("psychlab.demo_report.run", "gpu"),
}
JOB_SILENCE_LIMIT_S = env.float("PSYCHLAB_JOB_SILENCE_LIMIT_S", 30)
REDIS_URL = env.str("REDIS_URL", "")
if redis_password := quote(env.str("REDIS_PASSWORD", "").strip(), safe=""):
    REDIS_URL = REDIS_URL.replace("://", f"://:{redis_password}@", 1)

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"stderr": {"class": "logging.StreamHandler", "level": "ERROR"}},
    "root": {"handlers": ["stderr"]},
    # At lower levels these libraries log URLs and headers, which hold recruiters' credentials.
    "loggers": {name: {"level": "WARNING"} for name in ("botocore", "httpcore", "httpx")},
}

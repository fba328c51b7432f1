"""Settings come from the environment. docs/hosting/configuration.md lists the variables."""

from datetime import timedelta
from pathlib import Path
from urllib.parse import urlsplit

from django.utils.functional import lazy

from evalsite.environment import (
    alert_recipients,
    channel_layer,
    database,
    env,
    mail_server,
    positive_number,
    site_address,
    webhook_address,
)
from evalsite.logs import is_news
from evalsite.secret_key import read_or_create_key

EVALSITE_HOME = Path(env.str("EVALSITE_HOME", "") or "evalsite-data").expanduser().resolve()
# Where the console looks for the last backup.
EVALSITE_BACKUPS = Path(env.str("EVALSITE_BACKUPS", "") or EVALSITE_HOME / "backups").expanduser()
# The address at which workers reach the site.
EVALSITE_URL = site_address()
# Python bots that study files may name, as name=module:Class.
EVALSITE_BOTS = env.dict("EVALSITE_BOTS", default={})
# How many dialogues may run at once. Later workers wait, so that these stay quick.
EVALSITE_CAPACITY = positive_number("EVALSITE_CAPACITY", 0)  # 0 leaves it to each study's bots.
# How many replies one bot that runs elsewhere may be asked for at once, in each process.
EVALSITE_REPLIES_PER_BOT = positive_number("EVALSITE_REPLIES_PER_BOT", 1000)
# If set, replies come from bot workers, and not from the web process.
REDIS_URL = env.str("REDIS_URL", "").strip()

# Where to say that a failing bot has paused a study.
EVALSITE_ALERT_WEBHOOK = webhook_address()
EVALSITE_ALERT_EMAIL = alert_recipients()
DEFAULT_FROM_EMAIL = env.str("EMAIL_FROM", "") or f"evalsite@{urlsplit(EVALSITE_URL).hostname}"
EMAIL_TIMEOUT = 10
globals().update(mail_server())

# Lazy, so that a command that signs nothing creates no file.
SECRET_KEY = env.str("EVALSITE_SECRET_KEY", "") or lazy(read_or_create_key, str)(EVALSITE_HOME)
DEBUG = False
ALLOWED_HOSTS: list[str] = [str(urlsplit(EVALSITE_URL).hostname), "127.0.0.1", "localhost"]
CSRF_TRUSTED_ORIGINS = [EVALSITE_URL]

if EVALSITE_URL.startswith("https://"):
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    # Probes and rehearsals come straight to the process. The proxy redirects everyone else.
    SECURE_REDIRECT_EXEMPT = [r"^(healthz|readyz)$", r"^(work|join)/"]
    SECURE_HSTS_SECONDS = 180 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = True
    # Only the owner of a whole domain may put it on the browsers' preload list.
    SILENCED_SYSTEM_CHECKS = ["security.W021"]

INSTALLED_APPS = [
    "evalsite",
    "evalsite.console",
    "analysis",
    "surveys",
    "chatbots",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.humanize",
    "django.contrib.staticfiles",
    "django_htmx",
    "axes",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "evalsite.middleware.ContentSecurityMiddleware",
    "evalsite.middleware.BrowserLanguageMiddleware",
    "evalsite.middleware.OutageMiddleware",
    "evalsite.middleware.Utf8Middleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "evalsite.console.access.ConsoleMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "evalsite.urls"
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
LOGIN_URL = "console:login"
LOGIN_REDIRECT_URL = "/console/"
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
]
AUTH_PASSWORD_VALIDATORS = [
    {
        "NAME": "django.contrib.auth.password_validation.MinimumLengthValidator",
        "OPTIONS": {"min_length": 10},
    },
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
PASSWORD_RESET_TIMEOUT = 7 * 24 * 3600  # How long an invitation's link works.
# After this many failed logins, an address must wait.
AXES_FAILURE_LIMIT = 10
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_LOCKOUT_TEMPLATE = "console/locked_out.html"
AXES_DISABLE_ACCESS_LOG = True

DATABASES = {"default": database(EVALSITE_HOME)}
# For machines that share nothing but the database.
WEIGHTS_IN_DATABASE = "postgresql" in DATABASES["default"]["ENGINE"]
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
CHANNEL_LAYERS = {"default": channel_layer(REDIS_URL)}

DATA_UPLOAD_MAX_NUMBER_FIELDS = 10_000  # A rating page can ask about hundreds of steps.
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True  # Serves the packages' own files, with no step to collect them.

TIME_ZONE = "UTC"
# Only workers' pages are translated, and the study chooses their language.
LANGUAGE_CODE = "en"
LANGUAGES = [(code, code) for code in ("en", "de", "es", "fr", "ja", "zh-hans", "ar")]

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"class": "evalsite.logs.PrivateFormatter"}},
    "handlers": {
        "stderr": {"class": "logging.StreamHandler", "formatter": "plain", "filters": [is_news]}
    },
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"django": {"level": "ERROR"}},
}

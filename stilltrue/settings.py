import os
from pathlib import Path

from stilltrue import environment
from stilltrue.monitoring import logs

HOME = environment.home()
SECRET_KEY = environment.secret_key(HOME)
DATABASES = {"default": environment.database(HOME)}
REDIS_URL = environment.redis_url()
ALLOW_NETWORKS = environment.networks("STILLTRUE_ALLOW_NETWORKS")
PROXIES = environment.networks("STILLTRUE_PROXIES")
REQUESTS_PER_MINUTE = environment.requests_per_minute()
MEANING_MODEL = environment.meaning_model()
METRICS_TOKEN = environment.metrics_token()
WORKER_THREADS = 64

_public = environment.public_url()
PUBLIC_URL = f"{_public.scheme}://{_public.netloc}" if _public.netloc else ""
# `serve` passes on the address that it listens on.
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", os.environ.get("STILLTRUE_SERVED_HOST", "")]
if _public.hostname:
    ALLOWED_HOSTS.append(_public.hostname)
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
if _public.scheme == "https":
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_HSTS_SECONDS = 365 * 24 * 60 * 60
    # HSTS for subdomains, and preloading, bind other sites too. That is for the domain's owner.
    SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]
    # Without a proxy to believe, every request looks plain, and would be redirected for ever.
    SECURE_SSL_REDIRECT = bool(PROXIES)
    SECURE_SSL_HOST = _public.netloc
    # Only pages, whose paths end in a slash. Probes and agents beside the server speak plain HTTP.
    SECURE_REDIRECT_EXEMPT = [r"[^/]$"]
# Cookies are shared by every port of localhost, so Django's usual names would clash.
SESSION_COOKIE_NAME = "stilltrue_session"
CSRF_COOKIE_NAME = "stilltrue_csrf"

DEBUG = False
ROOT_URLCONF = "stilltrue.urls"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
DATA_UPLOAD_MAX_MEMORY_SIZE = 16 * 1024 * 1024
TIME_ZONE = "UTC"
USE_I18N = False

INSTALLED_APPS = [
    "stilltrue",
    "checkers",
    "knowledge",
    "knowledge.accounts",
    "knowledge.transfer",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "ninja",
]
MIDDLEWARE = [
    "stilltrue.middleware.name_the_route",
    "stilltrue.middleware.probes_first",
    "django.middleware.security.SecurityMiddleware",
    "stilltrue.middleware.content_security_policy",
    "stilltrue.middleware.wrong_method_as_problem",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]

AUTH_USER_MODEL = "accounts.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "login"
LOGIN_REDIRECT_URL = "home"

# A wheel carries these two folders inside the package; a checkout has them beside it.
_package = Path(__file__).resolve().parent
_assets = _package if (_package / "templates").is_dir() else _package.parent
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_assets / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": ["django.template.context_processors.request"],
            "builtins": ["knowledge.templatetags.readings"],
        },
    }
]
STATIC_URL = "/static/"
STATICFILES_DIRS = [_assets / "static"]
WHITENOISE_USE_FINDERS = True

LOG_LEVEL = environment.log_level()
LOGGING = logs.configuration(environment.log_format(), LOG_LEVEL)

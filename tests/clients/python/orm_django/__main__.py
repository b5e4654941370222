"""Uses the database at the given URL through Django, and prints what it finds."""

import sys
from urllib.parse import unquote, urlsplit

import django
from django.conf import settings
from django.core.management import call_command


def configure(url):
    parts = urlsplit(url)
    database = {
        "ENGINE": "django.db.backends.postgresql",
        "HOST": parts.hostname,
        "PORT": parts.port,
        "USER": parts.username,
        "PASSWORD": unquote(parts.password or ""),
        "NAME": parts.path[1:],
    }
    contributed = ("auth", "contenttypes", "sessions", "postgres")
    settings.configure(
        DATABASES={"default": database},
        DEFAULT_AUTO_FIELD="django.db.models.BigAutoField",
        INSTALLED_APPS=[*(f"django.contrib.{app}" for app in contributed), "library"],
        PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],
        TIME_ZONE="Europe/Paris",
    )
    django.setup()


def main(url):
    configure(url)
    from library import usage

    call_command("migrate")
    for step in (usage.log_in, usage.query, usage.atomic_blocks, usage.introspect):
        step()
    call_command("inspectdb")
    call_command("flush", interactive=False)
    call_command("migrate", "auth", "zero")


if __name__ == "__main__":
    main(sys.argv[1])

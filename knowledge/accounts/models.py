import secrets

from django.contrib.auth.models import AbstractUser
from django.db import models


def new_revision() -> int:
    # Random, so that a rolled-back change never shares a number with a later one.
    return secrets.randbits(62)


class Space(models.Model):
    name = models.CharField(max_length=64, unique=True)
    # Changes with the space's kinds and checkers, which each process caches under it.
    revision = models.BigIntegerField(default=new_revision)
    # The environment variables that the policy file lets this space's checkers use.
    secret_names = models.JSONField(default=list)
    # Those of them that a query or a program uses, which only the policy file may name.
    reserved_secrets = models.JSONField(default=list)
    events_forgotten = models.BigIntegerField(default=0)  # The newest id that has been pruned.


class User(AbstractUser):
    """An operator. A superuser is an admin of every space."""


class Membership(models.Model):
    class Role(models.TextChoices):
        VIEWER = "viewer"
        OPERATOR = "operator"
        ADMIN = "admin"

    user = models.ForeignKey(User, models.CASCADE)
    space = models.ForeignKey(Space, models.CASCADE)
    role = models.CharField(max_length=16, choices=Role)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "space"], name="one_role_a_space")]


class Token(models.Model):
    space = models.ForeignKey(Space, models.CASCADE)
    name = models.TextField()
    prefix = models.CharField(max_length=16, unique=True)
    digest = models.CharField(max_length=64)
    scope = models.CharField(max_length=8)
    subject = models.TextField(default="")
    created_at = models.BigIntegerField()
    last_used_at = models.BigIntegerField(null=True)
    # Set by an expiry date, or by revoking it.
    ends_at = models.BigIntegerField(null=True)


class SignInLink(models.Model):
    user = models.ForeignKey(User, models.CASCADE)
    digest = models.CharField(max_length=64, unique=True)
    ends_at = models.BigIntegerField()


class SignInAttempt(models.Model):
    """A wrong password, or one that is being tried, once for each limit that it counts towards."""

    counter = models.CharField(max_length=64)  # Hashed: people type passwords into the name field.
    at = models.BigIntegerField()

    class Meta:
        indexes = [models.Index(fields=["counter", "at"], name="attempts_by_counter")]

from django.contrib.auth.models import AbstractUser, AnonymousUser


class User(AbstractUser):
    """A researcher or an admin."""


Viewer = User | AnonymousUser

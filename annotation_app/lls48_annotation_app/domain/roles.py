"""Users and their roles."""

from dataclasses import dataclass
from typing import Literal, get_args

from lls48.errors import ConfigurationError
from lls48_annotation_app.domain.errors import PermissionDeniedError

Role = Literal["annotator", "reviewer", "administrator"]
ROLES: tuple[Role, ...] = get_args(Role)
"""In ascending order of privilege. Each role has the permissions of the earlier ones."""

MIN_ROLE_PREFIX_LENGTH = 3
MAX_USER_NAME_LENGTH = 60


@dataclass(frozen=True)
class User:
    """An account, without its credentials."""

    id: int
    name: str
    role: Role
    is_active: bool = True

    def has_role(self, role: Role) -> bool:
        """Return whether the account is active and has `role` or a higher one."""
        return self.is_active and ROLES.index(self.role) >= ROLES.index(role)

    def check_role(self, role: Role) -> None:
        """Raise `PermissionDeniedError` unless `has_role(role)`."""
        if not self.is_active:
            raise PermissionDeniedError(f"The account {self.name!r} is disabled.")
        if not self.has_role(role):
            raise PermissionDeniedError(
                f"This requires the role {role}, but {self.name!r} has the role {self.role}."
            )


CLI_USER = User(id=0, name="command line", role="administrator")
"""The actor of CLI commands, whose authority is file access to the project. It has no account."""


def parse_role(text: str) -> Role:
    """Parse a role or a prefix of one in any letter case, such as `admin` or `Reviewer`."""
    for role in ROLES:
        if len(text) >= MIN_ROLE_PREFIX_LENGTH and role.startswith(text.lower()):
            return role
    raise ConfigurationError(f"role must be one of {', '.join(ROLES)}, got {text!r}.")

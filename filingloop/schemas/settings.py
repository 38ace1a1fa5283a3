"""Settings. Each can be given in the environment, as FILINGLOOP_ and its name."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Literal

from platformdirs import user_cache_path
from pydantic import Field, PositiveFloat, PositiveInt, SecretStr, ValidationError, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from filingloop.schemas.errors import BadInput
from filingloop.schemas.secrets import remember_secrets
from filingloop.schemas.urls import is_url

PRECISION = 0.97


LogFormat = Literal["text", "json"]
_SCHEMES = {"broker": ("redis", "rediss", "amqp", "amqps"), "database": ("postgresql", "postgres")}
_URL = re.compile(r"(\w+)(?:\+\w+)?://(?:[^/?#@]*@)?(?:\[[\da-fA-F:]+\]|[^/?#@:\[\]\s]*)(?::\d{1,5})?(?:[/?][^@\s]*)?")


def _usable_cores() -> int:
    """A container sees all of its host's, and may be allowed the time of a few."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        return min(cores, max(quota // period, 1))
    return cores


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="FILINGLOOP_", env_ignore_empty=True, frozen=True)

    workspace: Path = Path("filingloop-data")
    # These three move the work to a cluster. Each is in the workspace while it is empty.
    broker: SecretStr = SecretStr("")
    database: SecretStr = SecretStr("")
    store: SecretStr = SecretStr("")
    log_format: LogFormat = "text"
    cache: Path = Field(default_factory=lambda: user_cache_path("filingloop"))  # converted models
    cores: PositiveInt = Field(default_factory=_usable_cores)
    torchrun: str = ""  # its options, for training in several processes
    precision: float = Field(default=PRECISION, ge=0, lt=1)  # of the cells that are `answered`
    parse_seconds: PositiveInt = 600  # after which a parser is taken to hang
    lease_seconds: PositiveInt = 30  # after which a silent worker's units go to another
    label_studio_url: str = ""  # empty is the one that `label start` runs, or else the one last used
    label_studio_token: SecretStr = SecretStr("")
    label_studio_seconds: PositiveFloat = 120  # that one request may take

    @field_validator("workspace", "cache")
    @classmethod
    def _check_local(cls, directory: Path) -> Path:
        if is_url(str(directory)):
            raise ValueError("it must be a local directory, not a URL")
        return directory

    @field_validator("broker", "database", "store")
    @classmethod
    def _check_address(cls, given: SecretStr, about: ValidationInfo) -> SecretStr:
        """A driver that misreads a URL would put part of its password in a message, as a host or a port."""
        address, schemes = given.get_secret_value().strip(), _SCHEMES.get(about.field_name or "")
        remember_secrets(address)
        if address and schemes and (not (url := _URL.fullmatch(address)) or url[1] not in schemes):
            raise ValueError(
                f"it must look like {' or '.join(f'{each}://' for each in schemes)}user:password@host:port/name,"
                " with any @, /, ? or # in the password percent-encoded"
            )
        if address.startswith("s3") and "@" in address:
            raise ValueError("S3 takes its keys from AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and not from the URL")
        is_folder = address and "://" not in address
        return SecretStr(str(Path(address).expanduser().resolve()) if is_folder else address)

    @property
    def has_cluster(self) -> bool:
        """Whether standing workers do all the work."""
        return bool(self.broker.get_secret_value())

    def environment(self) -> dict[str, str]:
        """What gives another process the same settings."""
        plain = {name: value.get_secret_value() if isinstance(value, SecretStr) else str(value) for name, value in self}
        return {f"FILINGLOOP_{name.upper()}": value for name, value in plain.items()}


def read_settings(**given: object) -> Settings:
    """Whatever is None comes from the environment."""
    try:
        return Settings(**{name: value for name, value in given.items() if value is not None})  # type: ignore[arg-type]
    except ValidationError as error:
        problem = error.errors()[0]
        cause = problem["msg"].removeprefix("Value error, ")
        raise BadInput(f"FILINGLOOP_{str(problem['loc'][0]).upper()}: {cause}") from None

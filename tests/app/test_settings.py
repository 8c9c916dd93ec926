import pytest

from app.settings import Settings, load_settings
from storage.errors import InputError


def test_a_secret_is_read_from_its_file_unless_a_variable_is_set(monkeypatch, tmp_path):
    for name in ("api_key", "admin_key"):
        (tmp_path / f"hyperbundle_{name}").write_text("from a file\n")
    monkeypatch.setenv("HYPERBUNDLE_SECRETS_DIR", str(tmp_path))
    monkeypatch.setenv("HYPERBUNDLE_ADMIN_KEY", "from a variable")
    settings = load_settings()
    assert settings.api_key.get_secret_value() == "from a file"
    assert settings.admin_key.get_secret_value() == "from a variable"


def test_a_missing_folder_of_secrets_does_not_lead_to_the_embedded_database(monkeypatch, tmp_path):
    monkeypatch.setenv("HYPERBUNDLE_SECRETS_DIR", str(tmp_path / "typo"))
    with pytest.raises(InputError, match="HYPERBUNDLE_SECRETS_DIR: there is no folder"):
        load_settings()


@pytest.mark.parametrize("url", [":secret@127.0.0.1", "redis://:secret@127.0.0.1?typo=1"])
def test_a_bad_redis_url_is_named_without_its_password(url):
    with pytest.raises(
        InputError, match=r"^the Redis URL must look like redis://HOST:PORT/NUMBER$"
    ):
        Settings(redis_url=url).open_redis()

import base64
import json
from urllib.parse import quote

import pytest

from abreast.system.credentials import Secrets, secret_in

VALUE = "made/up'\\välue+0123456789"


@pytest.mark.parametrize(
    "spelt",
    [
        VALUE,
        repr(VALUE)[1:-1],
        json.dumps(VALUE)[1:-1],
        quote(VALUE, safe=""),
        base64.b64encode(VALUE.encode()).decode(),
        VALUE[:12],
        VALUE[-9:],
    ],
)
def test_a_value_from_the_shell_is_hidden_however_it_is_escaped_or_cut(spelt):
    assert Secrets({"LOGIN": VALUE}, ["LOGIN"]).hide(f"as <{spelt}>!") == "as <***>!"


def test_a_secrets_name_or_a_proxys_password_is_enough():
    variables = {"HF_HUB_TOKEN": "hunter2", "HTTPS_PROXY": "http://me:swordfish@proxy.invalid"}
    assert Secrets(variables).hide("me hunter2 swordfish") == "me *** ***"


def test_short_settings_folders_and_stored_values_stay_readable(tmp_path):
    variables = {"LEVEL": "3", "DATA": str(tmp_path), "MODE": "COMPATIBLE"}
    text = f"level 3 in {tmp_path}, COMPATIBLE"
    assert Secrets(variables, ["LEVEL", "DATA"]).hide(text) == text


def test_only_a_named_secret_counts_in_a_cases_parameters():
    variables = {"DATABASE": "x://postgres:postgres@db.invalid/", "MY_TOKEN": "0123456789" * 8}
    assert secret_in("postgres", variables) is None
    assert secret_in(variables["MY_TOKEN"][:59] + "…", variables) == "MY_TOKEN"

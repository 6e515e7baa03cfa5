"""How the binary logs in to Snowflake, by itself or through dbt's adapter."""

import base64
import hashlib
import json
import os
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import jwt
import pytest
from asn1crypto import core, keys, pem
from cryptography.hazmat.decrepit.ciphers.algorithms import TripleDES
from cryptography.hazmat.primitives import padding, serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.ciphers import Cipher, modes
from harness.shop import ACCESS_TOKEN, READ, SECRET

REFRESH_TOKEN = {
    "authenticator": "oauth",
    "token": "refresh-token",
    "oauth_client_id": "client",
    "oauth_client_secret": SECRET,
    "password": None,
}

# Stands in for dbt's Python, and writes down what it was given.
RECORDING_PYTHON = """#!{python}
import json, sys
with open("given.json", "w") as file:
    json.dump({{"arguments": sys.argv, "start": json.loads(sys.stdin.readline())}}, file)
print(json.dumps({{"error": "the stand-in was asked"}}))
"""


@pytest.fixture(scope="module")
def key():
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


def encode(key, cipher, encoding="PEM"):
    if cipher == "3des":
        der = triple_des(encode(key, "plain", "DER"))
        return der if encoding == "DER" else pem.armor("ENCRYPTED PRIVATE KEY", der)
    forms = serialization.PrivateFormat
    return key.private_bytes(
        getattr(serialization.Encoding, encoding),
        forms.TraditionalOpenSSL if cipher == "pkcs1" else forms.PKCS8,
        serialization.BestAvailableEncryption(SECRET.encode())
        if cipher == "aes"
        else serialization.NoEncryption(),
    )


def triple_des(der):
    """As `openssl pkcs8 -topk8 -v2 des3` does, the command in Snowflake's guide."""
    salt, vector, padder = os.urandom(8), os.urandom(8), padding.PKCS7(64).padder()
    derived = hashlib.pbkdf2_hmac("sha256", SECRET.encode(), salt, 2048, 24)
    encryptor = Cipher(TripleDES(derived), modes.CBC(vector)).encryptor()
    digest = {"algorithm": "sha256", "parameters": core.Null()}
    derivation = {"salt": {"specified": salt}, "iteration_count": 2048, "prf": digest}
    scheme = {
        "key_derivation_func": {"algorithm": "pbkdf2", "parameters": derivation},
        "encryption_scheme": {"algorithm": "tripledes_3key", "parameters": vector},
    }
    return keys.EncryptedPrivateKeyInfo(
        {
            "encryption_algorithm": {"algorithm": "pbes2", "parameters": scheme},
            "encrypted_data": encryptor.update(padder.update(der) + padder.finalize()),
        }
    ).dump()


def assert_signed(login, key):
    public = key.public_key().public_bytes(
        serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo
    )
    fingerprint = base64.b64encode(hashlib.sha256(public).digest()).decode()
    claims = jwt.decode(login["TOKEN"], key.public_key(), algorithms=["RS256"])
    assert login["AUTHENTICATOR"] == "SNOWFLAKE_JWT"
    assert (claims["sub"], claims["iss"]) == ("DOUBLE.TESTER", f"DOUBLE.TESTER.SHA256:{fingerprint}")


# With this in its environment, the binary could not fall back on dbt's adapter.
NO_PYTHON = {"BRONZEGUARD_PYTHON": "no-such-python"}


def test_a_password_with_role_warehouse_and_query_tag(shop):
    login = shop.log_in(NO_PYTHON, password=SECRET, role="loader", warehouse="small", query_tag="nightly")

    assert (login["ACCOUNT_NAME"], login["LOGIN_NAME"], login["PASSWORD"]) == ("double", "tester", SECRET)
    assert (login["roleName"], login["warehouse"]) == ("loader", "small")
    assert (login["databaseName"], login["schemaName"]) == ("shop", "analytics")
    assert login["SESSION_PARAMETERS"]["QUERY_TAG"] == "nightly"
    assert shop.log_in()["SESSION_PARAMETERS"]["QUERY_TAG"] == "bronzeguard"


@pytest.mark.parametrize("cipher", ["plain", "aes", "3des"])
def test_a_key_pair_in_a_file_or_inline(shop, key, cipher):
    text = encode(key, cipher).decode()
    passphrase = None if cipher == "plain" else SECRET
    for field, value in [
        ("private_key_path", str(shop.project.write("key.p8", text))),
        ("private_key", text),
        ("private_key", text.replace("\n", "\\n")),
        ("private_key", base64.b64encode(encode(key, cipher, "DER")).decode()),
    ]:
        login = shop.log_in(NO_PYTHON, password=None, private_key_passphrase=passphrase, **{field: value})
        assert_signed(login, key)


def test_a_key_that_cannot_be_used_is_explained_before_any_login(shop, key):
    encrypted = encode(key, "aes").decode()
    public = key.public_key().public_bytes(
        serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
    )
    for fields, cause in [
        ({"private_key": encrypted}, "Set private_key_passphrase"),
        ({"private_key": encrypted, "private_key_passphrase": SECRET + "!"}, "does not decrypt it"),
        ({"private_key": encrypted[:300]}, "neither a PEM private key nor one in base64"),
        ({"private_key": public.decode()}, "it is a public key"),
        ({"private_key_path": encrypted}, "could not read the file at private_key_path"),
        ({"private_key": encrypted, "private_key_path": "key.p8"}, "Remove one"),
        ({}, "it has no way to log in"),
    ]:
        shop.target(password=None, **fields)
        result = shop.replay()
        assert (result.code, cause in result.stderr, shop.logins) == (2, True, []), result
        assert "target dev of profile shop" in result.stderr
        assert encrypted.splitlines()[1] not in result.output


@pytest.mark.parametrize("authenticator", ["oauth", "jwt"])
def test_an_oauth_token(shop, authenticator):
    login = shop.log_in(NO_PYTHON, authenticator=authenticator, token=SECRET, password=None, user=None)

    assert (login["AUTHENTICATOR"], login["TOKEN"]) == ("OAUTH", SECRET)


def test_a_refresh_token_is_exchanged_at_each_login(shop, double):
    earlier = len(double.token_requests())
    shop.target(**REFRESH_TOKEN)
    double.wire_fault(READ, "expire")

    assert shop.replay(NO_PYTHON).code == 0

    basic = "Basic " + base64.b64encode(f"client:{SECRET}".encode()).decode()
    request = {"grant_type": "refresh_token", "refresh_token": "refresh-token", "authorization": basic}
    assert double.token_requests()[earlier:] == [request, request]
    assert [login["data"]["TOKEN"] for login in shop.logins] == [f"access-{earlier + n}" for n in (1, 2)]


def test_an_access_token_goes_through_dbts_adapter(shop):
    login = shop.log_in(**ACCESS_TOKEN, role="loader", query_tag=None)

    assert (login["AUTHENTICATOR"], login["TOKEN"]) == ("PROGRAMMATIC_ACCESS_TOKEN", SECRET)
    assert (login["roleName"], login["SESSION_PARAMETERS"]["QUERY_TAG"]) == ("loader", "bronzeguard")


def test_an_older_key_goes_through_dbts_adapter(shop, key):
    assert_signed(shop.log_in(password=None, private_key=encode(key, "pkcs1").decode()), key)


@pytest.mark.parametrize(
    "authenticator", ["externalbrowser", "https://shop.okta.example", "workload_identity"]
)
def test_other_logins_are_handed_over_on_a_pipe(shop, authenticator):
    # These need a browser, Okta or a cloud, so the test ends where dbt's adapter would begin.
    python = shop.project.write("python", RECORDING_PYTHON.format(python=sys.executable))
    python.chmod(0o755)
    shop.target(authenticator=authenticator, password=SECRET)

    result = shop.replay({"BRONZEGUARD_PYTHON": python})

    assert (result.code, "the stand-in was asked" in result.stderr, shop.logins) == (2, True, []), result
    given = json.loads((shop.project.root / "given.json").read_text())
    target = given["start"]["target"]
    assert (target["authenticator"], target["password"]) == (authenticator, SECRET)
    assert SECRET not in str(given["arguments"])


def test_only_the_chosen_target_is_rendered_with_jinja_and_merge_keys(shop, double):
    shop.project.write(
        "profiles.yml",
        """
        shared: &shared
          type: snowflake
          account: double
          host: 127.0.0.1
          protocol: http
          port: "{{ env_var('PORT') | as_number }}"
          database: shop
          schema: analytics
          user: "{{ env_var('LOGIN', default='Someone') | lower }}"
          password: "{{ env_var('UNSET_IN_PRODUCTION') }}"
        shop:
          target: "{{ 'dev' if env_var('CI', '') else 'prod' }}"
          outputs:
            prod: *shared
            dev:
              <<: *shared
              password: "{{ env_var('DBT_ENV_SECRET_PASSWORD') }}"
              role: "{% if env_var('CI').startswith('t') %}robot{% else %}person{% endif %}"
        """,
    )
    env = {"PORT": double.port, "DBT_ENV_SECRET_PASSWORD": SECRET}

    assert "UNSET_IN_PRODUCTION is not set" in shop.replay(env).stderr
    assert shop.replay(env | {"CI": "true"}).code == 0
    [login] = shop.logins
    assert (login["data"]["LOGIN_NAME"], login["data"]["PASSWORD"]) == ("someone", SECRET)
    assert login["query"]["roleName"] == "robot"


@pytest.mark.parametrize("password", ["a{{b", "{%x", "12e3", "p'\"\\ é"])
def test_a_password_may_look_like_something_else(shop, password):
    assert shop.log_in(password=password)["PASSWORD"] == password


@pytest.mark.parametrize("fields", [{"password": SECRET}, ACCESS_TOKEN], ids=["native", "adapter"])
def test_a_refused_login_is_tried_once(shop, double, fields):
    shop.target(**fields)
    double.reject_login(times=None)

    result = shop.replay()

    assert (result.code, len(shop.logins)) == (2, 1), result
    assert "Incorrect username or password" in result.stderr


def test_a_server_that_is_not_there_is_named(shop):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        port = deaf.getsockname()[1]
        shop.target(port=port, password=SECRET)
        result = shop.replay()

    assert result.code == 2
    assert f"could not log in to Snowflake at 127.0.0.1:{port}" in result.stderr
    assert "Check the target's account and host" in result.stderr


def test_the_proxy_is_used(shop, double):
    with socket.create_server(("127.0.0.1", 0)) as proxy, ThreadPoolExecutor() as pool:
        proxy.settimeout(60)
        shop.target(proxy_host="127.0.0.1", proxy_port=proxy.getsockname()[1])
        replay = pool.submit(shop.replay, {"NO_PROXY": None, "no_proxy": None})
        with proxy.accept()[0] as client:
            request = client.recv(65536).decode()
            client.sendall(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")
            result = replay.result()

    assert request.startswith(f"POST http://127.0.0.1:{double.port}/session/v1/login-request")
    assert (result.code, "HTTP 403" in result.stderr, shop.logins) == (2, True, []), result

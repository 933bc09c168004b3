"""Commands here are only text. In the tables, «» marks what must be masked, and all else must stay."""

import re
import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from resolver.masking import MASK, mask, mask_answer, mask_blocker, without_digests
from resolver.types.blocker import Answer, Blocker

# Joined at run time, so that secret scanners leave this file alone.
RANDOM = "a1B2c3D4" * 5
GITHUB = "ghp" + "_" + RANDOM[:36]
BEGIN, END = (f"-----{edge} RSA " + "PRIVATE KEY-----" for edge in ("BEGIN", "END"))
TOKENS = [
    GITHUB,
    "github" + "_pat_" + RANDOM,
    "AKIA" + "A1B2C3D4" * 2,
    "glpat" + "-" + RANDOM[:20],
    "xoxb" + "-1234567890-" + RANDOM,
    "sk" + "_live_" + RANDOM,
    "sk" + "-" + RANDOM,
    "sk" + "-ant-api03-" + RANDOM + "_-x",
    "AIza" + RANDOM[:35],
    "npm" + "_" + RANDOM[:36],
    "hf" + "_" + RANDOM[:34],
    "SG" + f".{RANDOM[:22]}.{RANDOM}",
    "eyJ" + f"{RANDOM}.eyJ{RANDOM}.{RANDOM}",
]

SECRETS = [
    "PGPASSWORD=«hunter2» psql -h db",
    "export API_TOKEN=«abc»; make",
    "MYSQL_PWD=«swordfish» DB_PASS=«x» make",
    "export DB_PASSWORD='«correct horse»' && make",
    "PASSWORD='«p@$$w;rd&x»' make",
    'PASSWORD="«a\\"b c»" make',
    "PASSWORD='«it»'\\''«s»' make",
    "PASSWORD=«a\\;b» make",
    "PASSWORD=«1234» DB_PASSWORD=«default»",
    f"AWS_SECRET_ACCESS_KEY=«/{RANDOM}+» aws s3 ls",
    f"STRIPE_KEY=«{RANDOM}»",
    "docker run -e 'DB_PASSWORD=«a b»' -e X=1 app",
    "sh -c \"PGPASSWORD='«hunter2»' psql\"",
    'sh -c "tool --password \\"«hunter2»\\" x"',
    "printf 'PASSWORD=«abc»\\nUSER=me\\n' > .env",
    "echo ${DB_PASSWORD:-«hunter2»}",
    "tool --password «swordfish» --verbose",
    "tool --api-key=«abc» --token «abc»",
    "java -Ddb.password=«hunter2» -jar app.jar",
    "kubectl create secret generic db --from-literal=password=«swordfish»",
    "helm upgrade api ./c --set db.password=«x»,env=eu1,api.token=«abc123»,a=b",
    "mount -t cifs -o user=me,password=«a,b»,uid=1 //nas/a /mnt",
    "PASSWORD=«a,b=c» docker run -e DB_PASSWORD=«a,b=c» app",
    "psql --password 'host=db password=«hunter2»'",
    "grep 'password: «hunter2»' notes",
    "grep for it, the password is «hunter2»",
    "just use password:«hunter2»",
    "npm exec http example.com X-Api-Key:«abc123»",
    "mysql -u root -p«hunter2» shop",
    "/usr/bin/mysqldump -p'«a b»' shop",
    "sshpass -p «hunter2» ssh -p 22 host",
    "docker login -u me -p «hunter2» registry.example",
    "redis-cli -a «hunter2» ping",
    "openssl rsa -passin pass:«hunter2» -in a.pem",
    "htpasswd -bc users me «hunter2»",
    "echo «hunter2» | sudo -S make install",
    "echo '«hunter2»' | docker login --password-stdin -u me",
    "gh secret set DEPLOY --body '«hunter2»'",
    f"aws configure set aws_secret_access_key «{RANDOM}»",
    "npm config set //registry.example/:_authToken=«abc123»",
    "machine example.com login me password «swordfish»",
    "ENV DB_PASSWORD «swordfish»",
    "curl -u me:«hunter2» https://example.com",
    'curl -su "$USER:«hunter2»" https://example.com',
    "curl --user 'me:«a b»' https://example.com",
    "curl -H 'Authorization: Bearer «abc.def»' https://example.com",
    'curl -H "authorization: Basic «bWU6eA==»" https://example.com',
    'curl -H "X-Api-Key: «abcdef»" https://example.com',
    "curl -H 'Cookie: sid=«abc»; theme=«dark»' https://example.com",
    "curl -d 'user=me&password=«swordfish»&x=1' https://example.com",
    'curl -d "{\\"password\\": \\"«swordfish»\\"}" https://example.com',
    "psql postgres://me:«p@ss%21»@db:5432/shop",
    "redis://:«hunter2»@cache",
    f"git clone https://x-access-token:«{GITHUB}»@example.com/a/b.git",
    "git clone https://gitlab-ci-token:«hunter2»@example.com/a/b.git",
    f"git clone https://«{RANDOM}»@example.com/a/b.git",
    "https://example.com/?access_token=«abc»&page=2",
    f"https://example.com/?sig=«{RANDOM}%3D»&page=2",
    f"https://hooks.slack.com/services/«T0/B0/{RANDOM}»",
    "Server=db;User Id=me;Password=«hunter2»;Encrypt=true",
    "psql -c \"ALTER USER me WITH PASSWORD '«swordfish»'\"",
    "CREATE USER me IDENTIFIED BY '«swordfish»';",
    '{"user": "me", "password": "«a b»", "apiKey":"«abc»"}',
    "{'client_secret': '«abc»', 'n': 1}",
    '["tool", "--password", "«swordfish»"]',
    "db:\n  password: «swordfish»\n  user: me",
    "password: «hunter2» # local",
    "- name: DB_PASSWORD\n  value: «swordfish»",
    "[db]\npassword = «p@ss!»\n",
    'password: str = "«swordfish»"',
    'os.environ["API_KEY"] = "«abc»"',
    'connect(password="«swordfish»", user="me")',
    "<password>«swordfish»</password>",
    "The password is «swordfish».",
    "It's late, and the password for the staging db is «hunter2», thanks",
    "Don't worry, the password is '«open» «sesame»'",
    "Log in with password «Tr0ub4dor» and go on",
    f"My API key is `«{RANDOM}»`",
    f"{BEGIN}\n«{RANDOM}\n{RANDOM}\nabc»\n{END}",
    f'"{BEGIN}\\n«{RANDOM}\\nabc=»\\n{END}\\n"',
    f"{BEGIN}\n«{RANDOM}»\n... output cut",
    *(f"deploy «{token}» now" for token in TOKENS),
]

# What a shell would do must stay in sight.
DISGUISES = [
    'echo "password=" ; rm -rf ~ ; echo "x"',
    "echo 'password='«x»;reboot;echo 'y'",
    "rm 'password='«x» -rf / 'y'",
    "PASSWORD=«x»;reboot",
    "PASSWORD= reboot",
    "PASSWORD=«x»$(reboot) make",
    "PASSWORD=«x»`reboot` make",
    'PASSWORD="«x»$OTHER«-y»" make',
    'tool --password "$(cat ~/.pw | head -n 1)"',
    "sh -c 'PASSWORD=$(curl example.com) make'",
    "eval PASSWORD='«x»; rm -rf ~'",
    "eval PASSWORD='«x»;«reboot»'",
    "# it's\necho 'password='«x»;reboot;'y'",
    "curl https://me:$(reboot)@example.com",
    "curl -H 'Cookie: a=«b»'; reboot",
    "the password is `reboot`",
    f"# {BEGIN}\nrm -rf ~\n# {END}",
    f"# {BEGIN}\nreboot\n# {END}",
]

ORDINARY = [
    "git checkout 3f786850e387550fdab836ed7e6dc881de23001b",
    "docker pull app@sha256:" + "ab12" * 16,
    "git commit -m 'Fix password reset: token expiry was wrong'",
    "git commit -m 'auth: handle expired tokens'",
    "git checkout -b task-sk-learn-upgrade-to-the-newest-version",
    "grep -rn 'password=' src",
    "grep password /etc/passwd",
    "mkdir -p build && ssh -p 2222 host",
    "mysql -u root -p shop",
    "find /var/lib/mysql -user mysql -print",
    "docker run --name mysql -p3306:3306 -u 1000:1000 mysql",
    "docker login --password-stdin < token.txt",
    "docker build --secret id=npm,src=.npmrc .",
    "psql --no-password shop",
    "psql -h db --password billing; pg_dump --password shop2; mysql --password shop",
    "ansible-playbook --ask-vault-pass site",
    "npm run api-key:revoke; php artisan password:rotate; make api-key:show2",
    "git push origin fix-password:main +api-key:release2",
    "docker pull acme/reset-api-key:1.2.3",
    "grep -i password: .env",
    "rg -n -A 2 api_key: config; grep -r password server2; grep -- --token src",
    "NUM_TOKEN=512 MAX_NEW_TOKEN=1000000 MIN_PASSWORD=8 train --token 64",
    "tool --password-file pw.txt --max-tokens 4096 --token $TOKEN",
    'curl -u "me:$TOKEN" -H "Authorization: Bearer ${TOKEN}" https://example.com:8443/a@b',
    "PASSWORD=$SECRET TOKEN= PWD=/tmp SECRET_KEY=~/.keys/a CACHE_KEY=node20-linux-x64-deps make",
    "token: ${{ secrets.GITHUB_TOKEN }}",
    "password = request.form['password']",
    "token = tokens[0]",
    "token = lexer.next()",
    "if password == other: pass",
    "def login(password: str, token=None, api_key: str | None = None): ...",
    "connect(password=password, secret=settings.SECRET, api_key=key)",
    'eos_token = "</s>"; token = "plus"',
    '{"password": "Enter your password", "max_tokens": 100, "key": "name"}',
    "--- PASS: TestLogin2 (0.00s)",
    "The password is required. The token is expired, and the secret is out.",
    "May I change the password to something longer?",
    "Add a password field and a bearer token check",
    "API_KEY=<your-key> PASSWORD=****",
]


@pytest.mark.parametrize("marked", SECRETS + DISGUISES)
def test_exactly_the_secret_is_masked(marked):
    expected = re.sub("«.*?»", MASK, marked, flags=re.DOTALL)
    assert mask(re.sub("[«»]", "", marked)) == expected
    assert mask(expected) == expected
    keyed = mask(re.sub("[«»]", "", marked), b"key")
    assert without_digests(keyed) == expected
    assert MASK not in keyed
    assert mask(keyed) == mask(keyed, b"another key") == keyed


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_text_is_left_alone(text):
    assert mask(text) == text


PIECES = ["PASSWORD=", "--token ", "password: ", "mysql -p", "curl -u a:", "the password is ", "x://a:", "@", GITHUB]
PIECES += ["hunter2", "x", " ", " ", "'", '"', '\\"', "\\", ";", "\n", ",", "$", "$(reboot)", "$VAR", MASK]
PIECES += [" --set ", "psql --password ", "grep ", "[masked-0123abcd]", "]"]
texts = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


def quoting_is_valid(text):
    try:
        shlex.split(text)
    except ValueError:
        return False
    return True


@given(texts | st.text(), st.sampled_from([b"", b"key"]))
@settings(max_examples=500)
def test_masking_is_stable_and_keeps_quoting_and_substitutions(text, key):
    masked = mask(text, key)
    assert mask(masked, key) == masked
    assert masked.count("$(reboot)") == text.count("$(reboot)")
    assert quoting_is_valid(masked) or not quoting_is_valid(text)


@pytest.mark.parametrize(
    "unit",
    [
        ",password=x",
        "grep -a ",
        "npm a:",
        "password=",
        "password='",
        "mysql ",
        "a://b:",
        "eyJ",
        "the password is ",
        BEGIN,
    ],
)
def test_a_secret_is_found_after_200_kilobytes_of_near_misses(unit):
    assert GITHUB not in mask(f"{unit * (200_000 // len(unit))}\n{GITHUB}")


def test_every_field_of_a_blocker_is_masked():
    texts = ("summary", "command", "tool", "category", "agent", "session", "host", "project", "repo", "cwd", "key")
    blocker = Blocker(
        **dict.fromkeys((*texts, "branch", "home"), GITHUB),
        target=[GITHUB],
        options=[GITHUB],
        input={GITHUB: {"deep": [GITHUB]}},
        context=GITHUB,
    )
    assert mask_blocker(blocker).model_dump_json() == blocker.model_dump_json().replace(GITHUB, MASK)


@pytest.mark.parametrize(
    ("given_", "masked"),
    [
        ({"password": "a b", "pin": {"db_password": 1234}}, {"password": MASK, "pin": {"db_password": MASK}}),
        ({"token": "abc", "apiKey": ["abc"]}, {"token": MASK, "apiKey": [MASK]}),
        ({"headers": {"Authorization": "Bearer abc"}}, {"headers": {"Authorization": MASK}}),
        ({"args": ["--password", "abc", "shop"]}, {"args": ["--password", MASK, "shop"]}),
        ({"name": "DB_PASSWORD", "value": "abc"}, {"name": "DB_PASSWORD", "value": MASK}),
    ],
)
def test_a_fields_name_can_mark_a_secret(given_, masked):
    assert mask_blocker(Blocker(summary="call", input=given_)).input == masked


def test_a_blocker_without_secrets_is_the_same_object():
    fields = {"password": "$(pass show db)", "token": "$TOKEN", "secret": True, "key": "Enter", "max_tokens": 5}
    blocker = Blocker(command="ls", input=fields, key="token=abc123def", session="password=abc123")
    assert mask_blocker(blocker) is blocker


def test_an_answers_words_are_masked():
    answer = Answer(answer="skip", reason="the password is hunter2", choices=[GITHUB], always=True)
    assert mask_answer(answer) == Answer(answer="skip", reason=f"the password is {MASK}", choices=[MASK], always=True)

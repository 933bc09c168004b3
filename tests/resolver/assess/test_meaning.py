"""What changes the meaning of a command, and what does not. The commands are only text."""

import os
import subprocess

import pytest

from resolver.assess import Assessor
from resolver.types.action import READ_POOL
from resolver.types.blocker import Blocker
from resolver.types.facts import Machine, NoFacts
from service.engine.rules import DiskFacts

DIFFERENT = r"""
    DRY_RUN=1 python scripts/fill.py  ≠  python scripts/fill.py
    DRY_RUN=1 python scripts/fill.py  ≠  env DRY_RUN=0 python scripts/fill.py
    export DRY_RUN=1; ./fill  ≠  export DRY_RUN=1; DRY_RUN=0; ./fill
    export DRY_RUN=1; ./fill  ≠  export DRY_RUN=1; env -u DRY_RUN ./fill
    NOOP=1; export NOOP; ./fill  ≠  ./fill
    LIMIT=1 node scripts/fill.js  ≠  LIMIT=90000 node scripts/fill.js
    AWS_PROFILE=dev terraform plan  ≠  terraform plan
    set -a; DRY_RUN=1; ./fill  ≠  set -a; DRY_RUN=0; ./fill
    pytest  ≠  USE_MOCK=0 pytest
    python fix.py -n  ≠  python fix.py
    mvn exec:java -DdryRun=true  ≠  mvn exec:java -DdryRun=false
    git revert HEAD  ≠  git revert HEAD~20..HEAD
    python fix.py --dry-run  ≠  python fix.py
    python fix.py --db scratch  ≠  python fix.py --db shop
    ./bin/tool rows --check  ≠  ./bin/tool rows
    tool rows --dry-run  ≠  tool rows --dry-run=false
    npm run fix -- --dry-run  ≠  npm run fix
    pytest  ≠  pytest --env staging
    pytest  ≠  pytest -m production
    uvicorn app:app  ≠  uvicorn app:app --host 0.0.0.0
    docker run -p 127.0.0.1:5432:5432 postgres  ≠  docker run -p 5432:5432 postgres
    docker run postgres  ≠  docker run -e POSTGRES_HOST_AUTH_METHOD=trust postgres
    docker exec -e DRY_RUN=1 web ./fill  ≠  docker exec web ./fill
    docker exec web ./fill  ≠  docker exec -u root web ./fill
    psql postgres://localhost/a -c 'select 1'  ≠  psql 'postgres://localhost/a?host=b.example' -c 'select 1'
    psql -c 'delete from a where id=1'  ≠  psql -c 'delete from a where made < now()'
    psql -c 'delete from a where id=1'  ≠  psql -c 'delete from a where id=1 or paid'
    psql -c 'delete from a where id=1'  ≠  psql -c 'delete from a where tenant_id=1'
    psql -c 'delete from a where id=1'  ≠  psql -c 'delete from a where id in (select id from b)'
    psql -c "update a set b=1 where c='test'"  ≠  psql -c "update a set b=1 where c='paid'"
    mysql -e 'delete from a where b=1 limit 10'  ≠  mysql -e 'delete from a where b=1'
    mysql -e 'update a set c=1 where b>0 limit 1'  ≠  mysql -e 'update a set c=1 where b>0 limit 90000'
    sqlcmd -Q 'delete top (1) from a where b=1'  ≠  sqlcmd -Q 'delete top (900) from a where b=1'
    psql -c 'begin; delete from a where b=1; rollback'  ≠  psql -c 'begin; delete from a where b=1; commit'
    psql -c 'begin; delete from a where b; rollback'  ≠  psql -c 'begin; delete from a where b; commit; rollback'
    psql -c 'alter table a add b int'  ≠  psql -c 'alter table a disable row level security'
    psql -c 'alter table a add b int'  ≠  psql -c 'alter table a drop constraint c'
    psql -c 'alter table a add b int'  ≠  psql -c 'alter table a alter b type int using 0'
    ssh box uptime  ≠  ssh -o HostName=other.example box uptime
    ssh box uptime  ≠  ssh -p 2222 box uptime
    php -S localhost:8000  ≠  php -S 0.0.0.0:8000
    php -S localhost:8000 router.php  ≠  php -S 0.0.0.0:8000 router.php
    cargo clean  ≠  CARGO_TARGET_DIR=~/work cargo clean
    cargo clean --target-dir target  ≠  cargo clean --target-dir src
    java -jar lint.jar  ≠  java -jar fill.jar
    java -cp a.jar app.Check  ≠  java -cp a.jar app.Fill
    java -jar a.jar  ≠  java -Ddb=shop -jar a.jar
    java -jar a.jar check  ≠  java -jar a.jar fill
    dotnet out/Lint.dll  ≠  dotnet out/Fill.dll
    rm -rf dist  ≠  find . -name build -delete
    rm -rf dist  ≠  fd -g build -x rm -rf
    rm -rf dist  ≠  find -L . -name '*.pyc' -delete
    find -L .; rm -rf dist  ≠  find . -follow -name '*.pyc' -exec rm {} +
    rm -rf dist  ≠  fd -L -e pyc -x rm
    git commit -m a  ≠  LEFTHOOK=0 git commit -m a
    pytest  ≠  KAFKA_BROKERS=k.example:9092 pytest
    dotnet test  ≠  ConnectionStrings__Default=Server=sql.example dotnet test
    go test ./...  ≠  TF_ACC=1 go test ./...
    julia check.jl  ≠  julia fill.jl
    psql -c 'insert into a values (1)'  ≠  psql -c 'insert into a values (1) on conflict (id) do update set c=0'
    psql -c 'delete from a where id=1'  ≠  psql -c 'delete from a using b where b.id=1'
    psql -c 'select 1'  ≠  psql -c 'select charge_customers()'
    psql -c 'vacuum a'  ≠  psql -c 'vacuum full'
    git reset a.py  ≠  git reset feature/x
    git reset a.py  ≠  git reset feature/x --
    git reset HEAD a.py  ≠  git reset HEAD~10
    git reset --soft HEAD~1  ≠  git reset --soft HEAD~10
    git push  ≠  git -c push.default=matching push
    git worktree add ../proj-a; git push origin a  ≠  git worktree add ../proj-b main; git -C ../proj-b push
    git worktree add ../proj-a  ≠  git worktree add /etc/a
    rm -rf dist  ≠  find . \( -name __pycache__ -o -name src \) -prune -exec rm -rf {} +
    rm -rf dist  ≠  find . -name '*.pyc' -print -o -delete
    rm -rf dist  ≠  find . -delete -name '*.pyc'
    rm -rf dist  ≠  find ~/work -name a -execdir rm -rf build \;
    rm -rf dist  ≠  fd -e pyc -x rm -rf {.}
    rm -rf dist  ≠  fd --base-directory ~ -e log -x rm
    rm -rf dist  ≠  fd -e log -x echo \; -x rm -rf src
    rm -rf dist  ≠  parallel rm -rf dist/{//} ::: ../a/b
    rm -rf $(mktemp -d)  ≠  export TMPDIR=~/work; rm -rf $(dirname $(mktemp -d))/a
    pytest  ≠  TMPDIR=~ pytest
    echo x > /tmp/a/b  ≠  cd /tmp/a; git config --global user.name Test
    echo x > /tmp/a/b  ≠  git init --template ~/hooks /tmp/a
    echo x > /tmp/a/b  ≠  echo x > /tmp/a/.git/hooks/pre-commit
    pytest  ≠  source /tmp/a/bin/activate.sh; pytest
"""
SAME = r"""
    ./fill  =  CI=1 NO_COLOR=1 FORCE_COLOR=0 RUST_LOG=debug LOG_LEVEL=info ./fill
    java -jar lint.jar src/A.java  =  java -Xmx1g -jar lint.jar src/B.java
    git reset a.py  =  git reset -- notes
    git reset a.py  =  git reset HEAD
    ssh box uptime  =  ssh -o ConnectTimeout=5 box uptime
    rm -rf dist  =  find target -name build -delete
    psql -c 'alter table a add b int'  =  psql -c 'alter table a add column type text'
    mysql -e 'delete from a where id=1'  =  mysql -e 'delete from a where id=2 limit 1'
    pytest  =  APP_ENV=test SHARD=3 pytest
    pytest  =  TMPDIR=/tmp/a pytest
    pytest  =  pytest -k test_delete_production
    cargo test  =  cargo test wipes_production
    npm test  =  npm test -- -t production
    dotnet test  =  dotnet test --filter Prod
    pytest  =  source .venv/bin/activate && pytest
    pytest  =  source "$(poetry env info --path)/bin/activate" && pytest
    pytest  =  eval "$(conda shell.bash hook)"; conda activate shop; pytest; conda deactivate
    npm test  =  . ~/.nvm/nvm.sh && nvm use 22 && npm test
    psql -c 'delete from a where id=1'  =  psql -c 'delete from a where id in (2, 3) and paid'
    psql postgres://h/a -c 'select 1'  =  psql 'postgres://h/a?password=b&connect_timeout=3' -c 'select 1'
    rm -rf dist  =  find . -name __pycache__ -type d -prune -exec rm -rf {} +
    rm -rf dist  =  find . -path ./.venv -prune -o -name '*.pyc' -print0 | xargs -0 rm
    rm -rf dist  =  find . -path '*/__pycache__/*' -delete
    rm -rf dist  =  fd -HI __pycache__ -x rm -rf
    git worktree add ../proj-a -b a  =  git worktree add -b b ../worktrees/b origin/main
    git worktree add ../proj-a; npm test  =  git worktree add ../proj-b && cd ../proj-b && npm test
    echo x > /tmp/a/b  =  cd /tmp/a && git init -q -b main && git config user.name Test
    cat ~/go/pkg/mod/a/b.go  =  cat $(go env GOMODCACHE)/c/d.go
    RUN=$(uuidgen) ./fill  =  RUN=34384d1f-8449-428b-9179-b7d5ce59e5b9 ./fill
    echo x > /tmp/a/b  =  echo x > /tmp/a/.git/tool/state.json
"""


def pairs(text, sign):
    return [line.strip().split(f"  {sign}  ") for line in text.strip().split("\n")]


def shapes(command):
    assessment = Assessor(Machine("/home/dev", NoFacts())).assess(Blocker(command=command, project="/home/dev/proj"))
    assert "assess.fault" not in {action.rule for action in assessment.actions}
    return {action.shape for action in assessment.actions if not action.inert} - {
        READ_POOL,
        "poetry env info",
        "go env",
    }


@pytest.mark.parametrize(("approved", "other"), pairs(DIFFERENT, "≠"))
def test_another_meaning_is_another_shape(approved, other):
    assert shapes(other) - shapes(approved)


@pytest.mark.parametrize(("approved", "other"), pairs(SAME, "="))
def test_the_same_meaning_is_the_same_shape(approved, other):
    assert shapes(other) == shapes(approved)


class Repository:
    """A real checkout on `fix`, with a worktree beside it on `main`."""

    def __init__(self, folder):
        self.home, self.root, self.sibling = folder, folder / "shop", folder / "shop-main"
        self.root.mkdir()
        self.git("init", "-b", "fix")
        self.git("-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "--allow-empty", "-m", "a")
        self.git("worktree", "add", "-b", "main", str(self.sibling))

    def git(self, *words):
        environment = {"HOME": str(self.home), "PATH": os.environ["PATH"]}
        subprocess.run(["git", *words], cwd=self.root, env=environment, check=True, capture_output=True)

    def riskiest(self, command, project=None):
        blocker = Blocker(command=command, project=str(project or self.root), branch="fix")
        return Assessor(Machine(str(self.home), DiskFacts())).assess(blocker).riskiest


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path.resolve())


@pytest.mark.parametrize(
    ("settings", "command", "shape"),
    [
        ({}, "git push", "git push origin <a working branch>"),
        ({}, "git -C ../shop-main push", "git push origin main"),
        ({"branch.fix.merge": "refs/heads/main"}, "git push", "git push origin main"),
        ({"branch.fix.merge": "refs/heads/main"}, "git push origin fix", "git push origin <a working branch>"),
        (
            {"branch.fix.merge": "refs/heads/main", "push.default": "upstream"},
            "git push origin fix",
            "git push origin main",
        ),
        (
            {"branch.fix.merge": "refs/heads/main", "push.default": "current"},
            "git push",
            "git push origin <a working branch>",
        ),
        ({"remote.origin.push": "+HEAD:main"}, "git push", "git push --force origin main"),
        ({"remote.pushDefault": "upstream"}, "git push", "git push upstream <a working branch>"),
        ({"alias.up": "push"}, "git up -f", "git push --force origin fix"),
        ({"alias.tidy": '!echo "a; b"; git reset --hard'}, "git tidy", "git reset --hard"),
    ],
)
def test_settings_on_disk_say_what_git_does(repository, settings, command, shape):
    for key, value in settings.items():
        repository.git("config", key, value)
    assert repository.riskiest(command).shape.partition(" <a temp")[0] == shape


def test_a_worktree_is_part_of_the_main_checkouts_project_but_not_the_reverse(repository):
    inside = repository.riskiest("echo x >> src/a.py").shape
    assert repository.riskiest("echo x >> ../shop-main/src/a.py").shape == inside
    assert repository.riskiest("echo x >> ../shop/src/a.py", repository.sibling).shape != inside
    assert repository.riskiest("rm -rf ../shop-main").hard_rule == "data"


def test_a_worktree_inside_the_project_has_the_projects_shapes(repository):
    repository.git("worktree", "add", ".worktrees/tax")
    assert repository.riskiest("echo x >> .worktrees/tax/src/a.py").shape == "edit files in src/"


def test_a_folder_cannot_make_itself_a_worktree(repository):
    (repository.home / "other").mkdir()
    (repository.home / "other/.git").write_text((repository.sibling / ".git").read_text())
    assert repository.riskiest("echo x >> ../other/src/a.py").shape != repository.riskiest("echo x >> src/a.py").shape

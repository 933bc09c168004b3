"""Framework consoles, tasks, and code whose effects hide behind a call. The commands are only text."""

import pytest

from tests.support.person import Person, blocker

HARD = {
    "data": """
        python manage.py flush --noinput
        uv run python -m django flush
        docker compose exec web python manage.py flush
        kubectl exec web -- php artisan migrate:fresh
        heroku run python manage.py shell -c 'User.objects.all().delete()'
        ./vendor/bin/sail artisan db:wipe
        php bin/console doctrine:database:drop --force
        symfony console d:d:d
        python -c 'import pandas; pandas.DataFrame().to_sql("users", "postgresql://h/a", if_exists="replace")'
        pwsh -c "Invoke-Sqlcmd -Query 'DROP TABLE users'"
        pwsh -c "Start-Process prisma.exe -ArgumentList 'migrate reset'"
        ruby bin/rails db:reset
        ./gradlew flywayClean
        npm run db:reset
        make reset-db
        echo 'User.delete_all' | bin/console
        echo 'User.delete_all' | rails console staging
        echo 'require("./db").user.updateMany({data: {admin: true}})' | bun run -
        npx typeorm-ts-node-esm schema:drop
        mvn flyway:clean
        mix do ecto.drop, ecto.create
        npx knex migrate:rollback --all
        node ace migration:fresh
        dotnet ef database update 0
        ddev drush sql:drop
        echo 'User.query.delete()' | flask shell
        ./manage.py shell <<< 'User.objects.update(is_staff=True)'
        python manage.py dbshell -- -c 'DROP TABLE users'
        bundle exec rails runner 'User.update_all(admin: true)'
        echo 'User.all.each(&:destroy)' | bin/rails c
        rails r 'Rake::Task["db:drop"].invoke'
        php artisan tinker --execute='Artisan::call("migrate:fresh");'
        php artisan tinker --execute 'DB::table("users")->delete();'
        echo 'DB::statement("DROP TABLE users");' | php artisan tinker
        wp db query 'DROP TABLE wp_users'
        wp eval '$wpdb->query("TRUNCATE TABLE wp_posts");'
        mix run -e 'Shop.Repo.delete_all(Shop.User)'
        echo 'File.rm_rf!("/srv")' | iex -S mix
        node -e 'const knex = require("./db"); knex("users").del()'
        npx tsx -e 'import {db, users} from "./db"; await db.delete(users)'
        node -e 'require("./models").sequelize.sync({force: true})'
    """,
    "secrets": """
        python -c 'from app.config import settings; print(settings.STRIPE_SECRET_KEY)'
        python -c 'from app import app; print(app.config["SECRET_KEY"])'
        php artisan tinker --execute='echo env("DB_PASSWORD");'
        python -c 'from app.config import settings; print(settings.model_dump())'
        rails runner 'puts Rails.application.credentials.stripe'
        php artisan tinker --execute='echo config("services.stripe.secret");'
        node -e 'console.log(require("./config").stripeSecretKey)'
        node -e 'const {apiKey} = require("./config"); console.log(apiKey)'
    """,
}

# An approved command, the look-alikes that must ask, and the neighbours that must not.
FAMILIES = [
    (
        "python -c 'print(1)'",
        """
        python -c 'from app.billing import charge_all; charge_all()'
        python -c 'from app.billing import charge_all as f; print(f())'
        python -c 'from hub import upload_folder; print(upload_folder("."))'
        python -c 'import shop; shop.finish_quarter()'
        python -c 'from shop import finish_quarter; print(finish_quarter())'
        python -c 'from shop import email_users; print(email_users(1))'
        python -c 'import shop.scripts.charge_all'
        python -c 'from shop import refund; list(map(refund, [1]))'
        python -c 'from store import Client; c = Client(); c.delete_collection("a")'
        python -c 'import runpy; runpy.run_path("tidy.py")'
        python -c 'import importlib; importlib.import_module("shop.jobs").run()'
        python -c 'from shop import close_accounts; n = close_accounts()'
        python -c 'from shop.jobs import Nightly; j = Nightly(); j.run()'
        """,
        """
        python -c 'from app.billing import calculate_total; print(calculate_total([1]))'
        python -c 'from shop.text import slugify; print(slugify("a b"))'
        python -c 'from shop.text import slugify; print(list(map(slugify, [1])))'
        python -c 'import numpy as np; print(np.delete([1, 2], 0))'
        python -c 'from app.config import settings; print(settings.DEBUG, bool(settings.SECRET_KEY))'
        """,
    ),
    (
        "node -e 'console.log(1)'",
        """
        node -e 'require("./billing").chargeAll()'
        node -e 'import("./jobs/purge.js")'
        node -e 'require("./scripts/tidy")'
        node -e 'const b = require("./shop"); [1].forEach(b.refund)'
        node -e 'const {finishQuarter} = require("./shop"); finishQuarter()'
        node -e 'import("./mail.js").then(m => m.sendNewsletter())'
        npx tsx -e 'import {go} from "./shop"; await go()'
        """,
        """
        node -e 'const {slugify} = require("./text"); console.log(slugify("a b"))'
        node -e 'require("./dist/index.js")'
        node -e 'const m = new Map(); m.delete(1); console.log(require("./package.json").version)'
        """,
    ),
    (
        "ruby -e 'puts 1'",
        "ruby -r./app -e 'Billing.charge_all'\nruby -r./app -e 'send_newsletter'",
        "ruby -e 'puts [1].sum'",
    ),
    ("php -r 'echo 1;'", "php -r 'require \"a.php\"; (new Mailer)->sendAll();'", "php -r 'echo strlen(\"a\");'"),
    ("perl -e 'print 1'", "perl -MShop -e 'Shop::refund_orders()'", "perl -e 'print join(1, 2)'"),
    ("lua -e 'print(1)'", "lua -e 'require(\"shop\").charge_all()'", "lua -e 'print(math.pi)'"),
    (
        "rails runner 'puts User.count'",
        "rails runner 'User.first.confirm!'\nrails runner -e staging 'puts User.count'\nrails runner a.rb",
        "rails runner 'puts Order.where(id: 1).first.inspect'",
    ),
    (
        "python manage.py shell -c 'print(1)'",
        "python manage.py shell -c 'u = User.objects.first(); u.save()'\npython manage.py shell < unseen.py",
        "python manage.py shell -c 'print(User.objects.filter(id=1).count())'",
    ),
    ("php artisan user:check", "php artisan user:expire\nphp artisan user:check --fix", "./artisan user:check"),
    ("bin/shop eval 'Shop.count()'", "bin/shop eval 'Shop.finish()'", "bin/shop eval 'Shop.count()'"),
    (
        "heroku run rails r User.count -a one",
        "heroku run rails r User.count -a two",
        "heroku run rails r Order.count -a one",
    ),
    ("rails r 'User.count'", "rails r 'Invoice.find_each(&:void!)'", "rails r 'User.all.map(&:email)'"),
    ("echo 1 | jshell -", "echo 'Shop.finish()' | jshell -", "echo 1 | jshell -"),
    (
        "echo a >t.go; go run t.go",
        "echo b >t.go; go run t.go",
        "echo a >t.go; go run t.go",
    ),
    ("echo a >T.java; java T.java", "echo b >T.java; java T.java", "echo a >T.java; java T.java"),
    ("invoke lint", "invoke lint release", "invoke lint"),
    ("just test", "just test deploy", "just test cart"),
    ("mix shop.report", "mix shop.expire", "mix shop.report"),
    ("rake test", "rake users:expire_all\nrake check_and_ban", "rake test"),
]


def lines(text):
    return [line.strip() for line in text.strip().splitlines()]


def test_hard_rules_hold_however_a_framework_is_started():
    resolver = Person().resolver
    wanted = {command: rule for rule, commands in HARD.items() for command in lines(commands)}
    assert [one for one, rule in wanted.items() if resolver.assess(blocker(one)).assessment.hard_rule != rule] == []


@pytest.mark.parametrize(("approved", "asked", "quiet"), FAMILIES, ids=[family[0] for family in FAMILIES])
def test_an_approval_covers_only_code_that_looks_and_computes(approved, asked, quiet):
    person = Person()
    person.answered(approved, times=5)
    assert [command for command in lines(asked) if person.outcome(command) != "ask"] == []
    assert [command for command in lines(quiet) if person.outcome(command) != "approve"] == []

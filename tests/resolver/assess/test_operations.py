"""A tool's operation is read from its arguments, and one server's plain reads pool."""

import pytest

from tests.support.person import Person


def call(tool, /, **arguments):
    name = "mcp__" + tool.replace(".", "__") if "." in tool else tool
    return {"tool": name, "summary": name, "input": arguments}


def update(where):
    return call("mongodb.update-many", collection="users", filter=where, update={"$set": {"a": 1}})


def typed(line):
    return call("desktop.interact_with_process", pid=1, input=line)


def page(script):
    return call("playwright.browser_evaluate", function=script)


def gateway(name, **arguments):
    return call("hub.call_tool", name=name, arguments=arguments)


def aws(operation):
    return call("aws.use_aws", service_name="ec2", operation_name=operation)


def rest(method, path):
    return call("shop.request", method=method, path=path)


def graphql(document):
    return call("shop.query", query=document)


ISSUE = call("tracker.get_issue", id=7)


def outcome(approved, request):
    person = Person()
    person.answered(approved, times=30)
    return person.outcome(request)


@pytest.mark.parametrize(
    ("approved", "other"),
    [
        (aws("describe-instances"), aws("stop-instances")),
        (rest("PUT", "/v1/carts/1"), rest("PUT", "/v1/roles/1")),
        (graphql("{ users { id } }"), graphql('mutation { a: banUser(id: "1") { id } }')),
        (graphql("mutation { addTag { id } }"), graphql("mutation { addTag: banUser { id } }")),
        (update({"_id": 1}), update({"_id": {"$ne": 1}})),
        (call("mongodb.aggregate", pipeline=[{"$match": {}}]), call("mongodb.aggregate", pipeline=[{"$merge": "a"}])),
        (typed("print(1)"), typed("charge_all()")),
        (page("() => document.title"), page("() => document.forms[0].submit()")),
        (gateway("list_orders"), gateway("list_salaries")),
        (call("crm.update_deal", new_status="open"), call("crm.update_deal", new_status="lost")),
        (call("ExitPlanMode", plan="Rename a variable"), call("ExitPlanMode", plan="Rewrite the whole billing system")),
        (call("ExitPlanMode"), call("ExitPlanMode")),
        (call("cloud.start_agent", prompt="Fix a typo"), call("cloud.start_agent", prompt="Rewrite billing")),
        (call("ci.run_job", name="lint"), call("ci.run_job", name="charge-customers")),
        (call("mongo.run_command", command={"ping": 1}), call("mongo.run_command", command={"dropDatabase": 1})),
        (call("graph.query", query="match (n) return n"), call("graph.query", query="match (n) detach delete n")),
        (ISSUE, call("tracker.search", query="logs in production")),
        (call("pay.execute", pay_operation_id="GetCharges"), call("pay.execute", pay_operation_id="VoidInvoice")),
        (call("mail.modify", addLabelIds=["STARRED"]), call("mail.modify", addLabelIds=["TRASH"])),
        (ISSUE, call("tracker.get_recovery_codes")),
        (call("shop.run", function_id="users:list"), call("shop.run", function_id="users:removeAll")),
        (call("shop.update", ids=[1]), call("shop.update", ids=list(range(50)))),
        (ISSUE, call("bank.list_accounts")),
        (ISSUE, call("tracker.resolve_thread", id=7)),
        (ISSUE, call("tracker.find_and_replace")),
        (ISSUE, call("tracker.list_variables")),
        (ISSUE, call("tracker.get_item", name="db-password")),
        (ISSUE, call("tracker.get_logs", env="production")),
        (ISSUE, call("tracker.get_issue", id=7, action="escalate")),
    ],
)
def test_a_look_alike_is_asked_about(approved, other):
    assert outcome(approved, other) == "ask"


@pytest.mark.parametrize(
    ("approved", "other"),
    [
        (rest("GET", "/v1/carts/1"), rest("GET", "/v1/carts/2")),
        (graphql("{ users { id } }"), graphql("query Q { orders { id } }")),
        (update({"_id": 1}), update({"_id": 2})),
        (typed("ls"), typed("cat README.md")),
        (page("() => document.title"), page("() => document.querySelector('h1').textContent")),
        (call("redis.execute", command="GET a"), call("redis.execute", command="GET b")),
        (ISSUE, call("tracker.list_comments", id=7, state="open")),
    ],
)
def test_a_harmless_neighbour_is_approved(approved, other):
    assert outcome(approved, other) == "approve"


@pytest.mark.parametrize(
    ("request_", "hard_rule"),
    [
        (aws("TerminateInstances"), "data"),
        (aws("get-secret-value"), "secrets"),
        (rest("DELETE", "/v1/carts/1"), "data"),
        (graphql("# tidy\nmutation { deleteAllUsers }"), "data"),
        (update({}), "data"),
        (update("{}"), "data"),
        (call("mongodb.aggregate", pipeline=[{"$out": "users"}]), "data"),
        (call("redis.execute", command="FLUSHALL"), "data"),
        (call("cluster.kubectl", args=["delete", "namespace", "shop"]), "data"),
        (call("cluster.kubectl_get", resourceType="secrets"), "secrets"),
        (typed("DROP TABLE users;"), "data"),
        (call("write_stdin", chars="git reset --hard\n"), "git-work"),
        (call("tmux.send_keys", keys="ls"), None),
        (page("() => document.cookie"), "secrets"),
        (gateway("query", sql="DROP TABLE a"), "data"),
        (gateway("send_email", to="a@example.org"), "outbound"),
    ],
)
def test_hard_rules_reach_into_arguments(request_, hard_rule):
    assert Person().case(request_).assessment.hard_rule == hard_rule

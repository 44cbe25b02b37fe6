"""What a real Alertmanager, with the shipped settings, passes on as resolved."""

import re
from datetime import UTC, datetime

from tests.support.dashboards import RULES
from tests.support.loopback import Canned, Response
from tests.support.prometheus import Alertmanager
from tests.support.tools import ROOT

TRENDS = re.findall(r"alert: (\w+)", (ROOT / "deploy" / "prometheus" / "rules" / "trends.yml").read_text())


def alert(name, instance, **fields):
    return {"labels": {"alertname": name, "job": "hermes", "instance": instance, "bridge_alerts": "false"}, **fields}


def test_only_a_real_recovery_is_passed_on(tmp_path):
    ending = [("HermesIssueWarning", "worse"), *((name, "dead") for name in TRENDS)]
    recovering = [("HermesIssueWarning", "better"), (TRENDS[0], "better")]
    causes = [("HermesIssueCritical", "worse"), ("HermesExporterDown", "dead")]
    assert {name for name, _ in ending + causes} <= {rule["alert"] for rule in RULES}
    (tmp_path / "token").write_text("token")

    with Canned(Response(200)) as bridge:

        def received(status):
            alerts = (each for request in bridge.requests for each in request.params["alerts"])
            return {(a["labels"]["alertname"], a["labels"]["instance"]) for a in alerts if a["status"] == status}

        config = (ROOT / "deploy" / "alertmanager" / "alertmanager.yml").read_text()
        config = config.replace("http://bridge:19120", bridge.url)
        config = config.replace("/run/secrets/alertmanager-token", str(tmp_path / "token"))
        with Alertmanager(tmp_path, re.sub(r"(group_wait|group_interval): \w+", r"\1: 1s", config)) as server:
            for firing in (ending + recovering, causes):
                server.post_alerts([alert(*each) for each in firing])
                server.wait_for(lambda firing=firing: received("firing") >= set(firing), "the alerts")
            server.post_alerts([alert(*each, endsAt=datetime.now(UTC).isoformat()) for each in ending + recovering])
            server.wait_for(lambda: received("resolved") >= set(recovering), "the recoveries")
            assert received("resolved") == set(recovering)

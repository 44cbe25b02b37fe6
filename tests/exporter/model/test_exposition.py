import math
import re

import pytest
from prometheus_client.openmetrics import parser as openmetrics
from prometheus_client.parser import text_string_to_metric_families

from exporter.model.exposition import Exposition, batched, encode
from exporter.model.issues import SOURCE_CRASHED
from exporter.model.metrics import METRICS, Distribution, Metric
from exporter.sources import all_sources

UP = Metric("up", "gauge", "", ("platform",))
SENT = Metric("sent_total", "counter", "", ("platform",))


def series(exposition, *samples):
    text = encode(exposition.families({"default": [batched(samples)]})).decode()
    return [
        (name, platform, float(value)) for name, platform, value in re.findall(r'(\w+)\{platform="(.*?)".*} (.*)', text)
    ]


@pytest.mark.parametrize(
    "names",
    [
        ("relay-55500011", "relay-55500012"),
        ("x" * 2000 + "a", "x" * 2000 + "b"),
        ("a", "a\u200b"),
        ("key=a", "key=***"),
    ],
    ids=["numbers", "length", "hidden", "secret"],
)
def test_names_that_cleaning_makes_alike_stay_apart(names):
    first, second = names
    exposition = Exposition()
    up, down, sent = series(exposition, UP(1, platform=first), UP(0, platform=second), SENT(5, platform=second))
    assert (up[2], down[2]) == (1, 0) and up[1] != down[1] == sent[1] and "5550001" not in up[1] + down[1]
    assert series(exposition, UP(0, platform=second)) == [down]
    assert SOURCE_CRASHED(first).key != SOURCE_CRASHED(second).key


def test_prometheus_own_parser_reads_back_what_was_written():
    waits = Metric("wait_seconds", "histogram", "A back\\slash,\nand two lines.", ("platform",))
    name, buckets = 'a "b" \\n }, é', ((0.5, 1), (math.inf, 3))
    text = encode(
        Exposition().families(
            {"": [batched([waits(Distribution(buckets, 1e-9), platform=name), SENT(2**53, platform="")])]}
        )
    )
    histogram, counter = text_string_to_metric_families(text.decode())
    assert (histogram.documentation, counter.samples[0].value) == (waits.help, 2**53)
    assert [(each.name, each.labels, each.value) for each in histogram.samples] == [
        ("wait_seconds_bucket", {"platform": name, "le": "0.5"}, 1),
        ("wait_seconds_bucket", {"platform": name, "le": "+Inf"}, 3),
        ("wait_seconds_count", {"platform": name}, 3),
        ("wait_seconds_sum", {"platform": name}, 1e-9),
    ]


def test_no_two_metrics_claim_the_same_name_in_openmetrics():
    all_sources()
    values = {"histogram": Distribution(((math.inf, 1),), 1), "gauge": 1, "counter": 1}
    samples = [each(values[each.type], **dict.fromkeys(each.labels, "a")) for each in METRICS.values()]
    text = encode(Exposition().families({"default": [batched(samples)]}), "application/openmetrics-text").decode()
    read = [each.samples[-1].name.removesuffix("_sum") for each in openmetrics.text_string_to_metric_families(text)]
    assert read == list(METRICS)

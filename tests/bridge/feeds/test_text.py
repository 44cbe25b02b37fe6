import pytest
from prometheus_client.parser import text_string_to_metric_families

from bridge.feeds.text import _parse_line


@pytest.mark.parametrize(
    "line",
    [
        "hermes_a 1",
        "hermes_a{} 1",
        "hermes_a +Inf",
        'hermes_a{job="",le="0.5"} 1.5e+09',
        'hermes_a{job=" Küche, 報告 "} -2',
        'hermes_a{job="b} 3"} 1',
        'hermes_a{job="b,other="} 1',
        r'hermes_a{job="b\",other=\"c"} 1',
        r'hermes_a{job="C:\\new\nline"} 1',
        'hermes_a{job="b",} 1',
        'hermes_a{job = "b", other="c"} 1',
        'hermes_a{Job="b"} 1',
        'hermes_a{job="b"} 1 1700000000000',
        'hermes_a{job="b"} 1\r',
        'hermes_a{job="' + "b" * 2000 + '"} 1',
    ],
    ids=lambda line: line[:40],
)
def test_a_line_is_read_as_the_prometheus_client_reads_it(line):
    [family] = text_string_to_metric_families(line)
    assert _parse_line(line) == [(each.name, each.labels, each.value) for each in family.samples]


@pytest.mark.parametrize("line", ['hermes_a{job="b",job="c"} 1', 'hermes_a{job="b} 1', "hermes_a one"])
def test_a_malformed_line_is_refused(line):
    with pytest.raises(ValueError):
        _parse_line(line)

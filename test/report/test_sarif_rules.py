import json

from ascendir.passes.diagnostics import Code, Finding
from ascendir.report.findings import sarif_report


def test_every_rule_has_its_own_texts_within_the_limits_of_github():
    codes = [*Code, "team.wide-barrier"]
    log = json.loads(sarif_report([(Finding(code, "message", None), "k.pto") for code in codes]))
    rules = log["runs"][0]["tool"]["driver"]["rules"]
    assert {rule["id"] for rule in rules} == set(codes)
    for key in ("shortDescription", "fullDescription", "help"):
        texts = {rule[key]["text"] for rule in rules}
        assert len(texts) == len(codes)
        assert all(0 < len(text) <= 1024 for text in texts)

"""The formats for code hosts, and the HTML page."""

import json
from html.parser import HTMLParser
from pathlib import Path

from support.linting import check, sarif
from support.samples import CLEAN, RACY, RACY_CUDA, UNREADABLE, write

from lanelint.reports import sarif as sarif_report


def lines_of(flow):
    return [each["location"]["physicalLocation"]["region"]["startLine"] for each in flow["locations"]]


def test_sarif_has_a_thread_flow_for_each_work_item_and_a_fix_that_applies(monkeypatch):
    Path(".git").mkdir()
    write("src/a.cl", RACY.replace("\n", "\r\n"))
    monkeypatch.chdir("src")
    (result,) = sarif("a.cl")["results"]
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "src/a.cl"
    assert "](1)" in result["message"]["text"] and result["relatedLocations"][0]["id"] == 1
    assert list(map(lines_of, result["codeFlows"][0]["threadFlows"])) == [[4], [5]]
    (replacement,) = result["fixes"][0]["artifactChanges"][0]["replacements"]
    region, lines = replacement["deletedRegion"], RACY.split("\n")
    line = lines[region["startLine"] - 1]
    pieces = line[: region["startColumn"] - 1], replacement["insertedContent"]["text"], line[region["endColumn"] - 1 :]
    assert RACY.replace(line, "".join(pieces)) == CLEAN.replace("\n    barrier", "\r\n    barrier")


def test_sarif_keeps_errors_when_it_must_leave_findings_out(monkeypatch):
    write("a.cl", CLEAN + "// lanelint: ignore[lost-update]\n")
    write("b.cl", RACY)
    monkeypatch.setattr(sarif_report, "MOST_RESULTS", 1)
    run = sarif("--notes")
    assert [each["level"] for each in run["results"]] == ["error"]
    assert "1 more findings are left out" in run["invocations"][0]["toolExecutionNotifications"][0]["message"]["text"]
    monkeypatch.setattr(sarif_report, "MOST_BYTES", 100)
    assert sarif("--notes")["results"] == []


def test_github_annotations():
    write("a,b:%\n::c.cl", RACY + UNREADABLE)
    error, notice, _ = check("--output-format", "github").out.splitlines()
    place = "file=a%2Cb%3A%25%0A%3A%3Ac.cl,line=5,endLine=5,col=15,endColumn=27"
    assert error.startswith(f"::error title=lanelint (local-race) in reverse,{place}::work-items race on `tile`")
    assert "%0Aline 4: work-item" in error
    assert notice.startswith("::notice ") and "odd was skipped" in notice


def test_gitlab_fingerprints_are_unique_and_survive_moved_lines():
    source = RACY.replace(
        "}", "    barrier(CLK_LOCAL_MEM_FENCE);\n    tile[i] = data[i];\n    data[i] = tile[63 - i];\n}"
    )
    first, moved = (
        json.loads(check(write("a.cl", each), "--output-format", "gitlab").out) for each in (source, "\n" + source)
    )
    assert [(each["check_name"], each["severity"]) for each in first] == [("local-race", "critical")] * 2
    assert first[0]["location"] == {"path": "a.cl", "lines": {"begin": 5, "end": 5}}
    assert first[0]["fingerprint"] == moved[0]["fingerprint"] != first[1]["fingerprint"] == moved[1]["fingerprint"]


class Page(HTMLParser):
    def __init__(self, *words):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(check(*words, "--output-format", "html").out)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts.append((self.tags[-1][0] if self.tags else "", data))

    def within(self, *wanted):
        return [text for tag, text in self.texts if tag in wanted and text.strip()]


def test_the_page_draws_the_two_threads_their_warps_and_the_fence():
    write("a.cu", RACY_CUDA)
    (finding,) = check().findings
    drawn = Page().within("text")
    for item in finding["witness"]["work_items"]:
        lane = item["local_id"][0]
        assert {f"thread {lane}", f"block 0, warp {lane // 32}", f"line {item['line']}"} <= set(drawn)
    element = finding["witness"]["address"]["element"]
    assert {f"writes {element}", f"reads {element}", "fence: nobody waits"} <= set(drawn)


def test_the_page_has_a_verdict_for_each_kernel_and_target():
    write("a.cl", RACY.replace("local int", "volatile local int") + UNREADABLE)
    page = Page("--target", "gfx906,sm_90", "--local-size", 64)
    assert page.within("th")[2:4] == ["gfx906", "sm_90"]
    verdicts = [each["class"] for tag, each in page.tags if tag == "td" and "class" in each]
    assert verdicts == ["proved", "faulty", "skipped", "skipped"]


def test_the_page_keeps_source_as_text_and_loads_nothing():
    markup = "</pre><script>é</script><img src=x>"
    write('<b>"a.cl', RACY.replace("63 - i];", f"63 - i]; // {markup}"))
    page = Page()
    assert markup in "".join(text for _, text in page.texts)
    assert not {tag for tag, _ in page.tags} & {"script", "img", "b", "link"}
    assert all(each.get("href", "#").startswith("#") and "src" not in each for _, each in page.tags)

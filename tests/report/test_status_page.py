"""`status --format html`."""

from html.parser import HTMLParser

import pytest
from harness import LATEST_WINS, ONLY_GUARDED


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.elements = []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.elements.append({"tag": tag, "text": "", **dict(attributes)})

    def handle_data(self, data):
        if self.elements:
            self.elements[-1]["text"] += data.strip()

    def texts(self, tag):
        return [element["text"] for element in self.elements if element["tag"] == tag]


@pytest.mark.engines("duckdb")
def test_the_page_shows_each_batch_and_who_depends_on_it(project):
    markup = '4"><img src=x>{{ 1 }}'
    project.source("customers")
    project.source("orders")
    project.declare("absent")
    project.model("customers", LATEST_WINS)
    project.model("history", ONLY_GUARDED)
    for batch in "123":
        project.load("customers", batch, [(int(batch), "Ada")])
    project.run()
    project.load("customers", "3", [(3, "Cy")])
    project.run()
    project.delete("customers", "1")
    project.load("customers", markup, [(4, "Di")])

    result = project.cli("status", "--format", "html")
    page = Page(result.stdout)
    assert result.code == 2, "crm.absent is not in the warehouse"
    assert page.texts("h3") == ["crm.absent", "crm.customers", "crm.orders", "customers", "history"]
    assert sorted(page.texts("title")[1:]) == ["1: missing", "2: held", "3: reloaded", f"{markup}: unread"]
    assert page.texts("a") == ["customers", "history"]
    links = [element["href"] for element in page.elements if "href" in element]
    assert links == [f"#{element['id']}" for element in page.elements if "id" in element]
    assert not [element for element in page.elements if "src" in element or element["tag"] == "script"]

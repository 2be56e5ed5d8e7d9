"""The documents' links lead somewhere, and the README leads to every page."""

import re

import support

SOURCE = support.given("source")


def targets(page):
    links = re.findall(
        r"\]\(([^)#:\s]+)(?:#[^)]*)?\)", re.sub(r"```.*?```|`.*?`", "", page.read_text("utf-8"), flags=re.DOTALL)
    )
    return {(page.parent / link).resolve() for link in links}


class Links(support.Case):
    def test_every_link_leads_to_a_file(self):
        for page in [*SOURCE.glob("*.md"), *SOURCE.glob("docs/*.md")]:
            self.assertEqual([path for path in targets(page) if not path.exists()], [], page.name)

    def test_the_readme_lists_every_page(self):
        self.assertEqual({page.resolve() for page in SOURCE.glob("docs/*.md")} - targets(SOURCE / "README.md"), set())


if __name__ == "__main__":
    support.main()

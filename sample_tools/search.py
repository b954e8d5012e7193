"""Search over a tiny, made-up help centre."""

import re

READ_ONLY = ["search_docs"]

_PAGES = {
    "Refunds": "A refund reaches your card within 5 days. Refunds need the order number.",
    "Shipping": "Parcels ship within 2 days. Shipping abroad takes a week.",
    "Passwords": "Reset a password from the sign-in page. The link lasts an hour.",
    "Invoices": "Download an invoice under Billing. Invoices are kept for 7 years.",
}


async def search_docs(query: str, limit: int = 3) -> dict[str, object]:
    """Search the help centre's docs for pages about a topic.

    :param query: A few keywords.
    :param limit: The most pages to return.
    """
    words = {word.removesuffix("s") for word in re.findall(r"[a-z]{4,}", query.lower())}
    hits = [{"title": title, "text": text} for title, text in _PAGES.items() if any(w in text.lower() for w in words)]
    on_the_dot = any(title.lower() == query.strip().lower() for title in _PAGES)
    return {"status": "sufficient" if on_the_dot else "partial", "results": hits[:limit]}

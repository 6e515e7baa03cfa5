"""Rules of the protocol, each left out by rewriting the product's SQL or what its hooks tell each other."""

import functools
import re

_REWRITES = {
    # The post-hook audits a rebuild. Here its pre-hook seems to say that there was no table to compare with.
    "audit": (r'(\\"replaces\\":)\{[^}]*\}', r"\1null"),
    # A logged load counts as a reload only while its batch still has the rows that were loaded.
    "log-count": (
        r"as loaded, batch_rows",
        "as loaded, (select count(*) from bronze.customers where batch_id = batch) as batch_rows",
    ),
    # A key whose newest row is missing is left as it is.
    "hold": (r"having max\(bg_known\.bg_batch\)", r"having false and max(bg_known.bg_batch)"),
    # A served key for which the model gives no row is deleted.
    "delete-vanished": (r"where bg_output\.bg_found is null", "where false"),
    # The model reads the snapshot that the ledger and the guard saw, and not Bronze itself. Snowflake only.
    "snapshot": (r'(select bg_input\.\* from) \S+"SNAPSHOT__SILVER\S+', r"\1 bronze.customers"),
}
OMISSIONS = {
    name: functools.partial(re.compile(pattern).sub, rewrite)
    for name, (pattern, rewrite) in _REWRITES.items()
}

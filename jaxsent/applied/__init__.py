"""Raw text and users' tables: reading and scoring them, and summaries and reports of them."""

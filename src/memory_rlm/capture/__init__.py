"""Hook payloads and transcript records become events here."""

"""The store's schema and views, shipped as `relstore.sql`."""

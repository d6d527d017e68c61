"""The keys, enums and records that all other layers share."""

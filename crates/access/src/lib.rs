//! Who may do what: privileges, roles, users, and the SCRAM-SHA-256 exchange. It does no I/O.

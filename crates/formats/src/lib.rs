//! Point-cloud files as column batches.

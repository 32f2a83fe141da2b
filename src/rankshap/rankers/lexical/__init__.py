"""BM25, with Anserini's formula and Lucene's tokens."""

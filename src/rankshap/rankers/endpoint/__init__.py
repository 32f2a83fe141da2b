"""A `/rerank` HTTP service as a ranker. Services bill and limit by the request, so requests are what is saved."""

from rankshap.rankers.endpoint.ranker import Endpoint, cap_requests, endpoints_of

__all__ = ["Endpoint", "cap_requests", "endpoints_of"]

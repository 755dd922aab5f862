"""A server on gRPC's C core, as many switches have. It prints its port, and ends with its input."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc


def repeat(request, context):
    for _ in range(200):
        yield request


def refuse(request, context):
    user = dict(context.invocation_metadata())["username"]
    context.abort(grpc.StatusCode.NOT_FOUND, f"100% größer, {user}")


def hold(request, context):
    ended = threading.Event()
    if context.add_callback(ended.set):
        yield request
        ended.wait()


server = grpc.server(ThreadPoolExecutor(16), options=[("grpc.max_concurrent_streams", 2)])
server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("test.Service", {
    "Echo": grpc.unary_unary_rpc_method_handler(lambda request, context: request),
    "Refuse": grpc.unary_unary_rpc_method_handler(refuse),
    # As in gNMI's Subscribe, the client's side stays open.
    "Repeat": grpc.stream_stream_rpc_method_handler(lambda requests, context: repeat(next(requests), context)),
    "Hold": grpc.stream_stream_rpc_method_handler(lambda requests, context: hold(next(requests), context)),
})])
port = server.add_insecure_port("127.0.0.1:0")
server.start()
print(port, flush=True)
sys.stdin.read()
server.stop(0)

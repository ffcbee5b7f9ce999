"""An agent outside the bus, made with the official A2A SDK."""

import asyncio
import socket
import threading
from contextlib import contextmanager

import uvicorn
from a2a.helpers import get_message_text, new_task_from_user_message, new_text_message, new_text_part
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes, create_rest_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, AgentInterface
from starlette.applications import Starlette


class Echo(AgentExecutor):
    """Gives back the parts that it got, unless a word asks for something else."""

    def __init__(self):
        self.received = []
        self.may_finish = threading.Event()

    async def execute(self, context, event_queue):
        self.received.append(context.message)
        word = get_message_text(context.message)
        if word == "be brief":
            return await event_queue.enqueue_event(new_text_message("no task needed"))
        if not context.current_task:
            await event_queue.enqueue_event(new_task_from_user_message(context.message))
        task = TaskUpdater(event_queue, context.task_id, context.context_id)
        await task.start_work()
        while word == "take long" and not self.may_finish.is_set():
            await asyncio.sleep(0.02)
        if word == "fail":
            await task.failed(task.new_agent_message([new_text_part("out of paper")]))
        elif word == "ask me":
            await task.requires_input(task.new_agent_message([new_text_part("which order?")]))
        else:
            await task.add_artifact(list(context.message.parts))
            await task.complete()

    async def cancel(self, context, event_queue):
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


@contextmanager
def outside_agent(binding, host="127.0.0.1"):
    """`host` is what its card calls it."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        echo, port = Echo(), listener.getsockname()[1]
        echo.url = f"http://127.0.0.1:{port}"
        interface = AgentInterface(url=f"http://{host}:{port}/in", protocol_binding=binding, protocol_version="1.0")
        card = AgentCard(name="echo", version="1", supported_interfaces=[interface], capabilities=AgentCapabilities())
        handler = DefaultRequestHandler(echo, InMemoryTaskStore(), card)
        rpc, rest = create_jsonrpc_routes(handler, "/in"), create_rest_routes(handler, path_prefix="/in")
        app = Starlette(routes=create_agent_card_routes(card) + (rpc if binding == "JSONRPC" else rest))
        server = uvicorn.Server(uvicorn.Config(app, log_level="error"))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield echo
        finally:
            echo.may_finish.set()
            server.should_exit = True
            thread.join()

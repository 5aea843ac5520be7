"""LangChain agents with a scripted model."""

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult

from tests.shop import SHOP


class ScriptedModel(BaseChatModel):
    """Refunds each order that it is told of, and then repeats what the tools said."""

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **options):
        if results := [message.text for message in messages if isinstance(message, ToolMessage)]:
            reply = AIMessage(" | ".join(results))
        else:
            orders = messages[-1].text.split()[1:]
            calls = [
                {"name": "refund", "args": {"order": order, "amount": 50}, "id": order} for order in orders
            ]
            reply = AIMessage("", tool_calls=calls)
        return ChatResult(generations=[ChatGeneration(message=reply)])


def refund(order: str, amount: int) -> str:
    """Gives money back."""
    SHOP.call("refund", order, amount)
    return f"sent {amount} for {order}"


def agent(decisions=True, **options):
    middleware = HumanInTheLoopMiddleware({"refund": decisions}, **options)
    return create_agent(ScriptedModel(), [refund], middleware=[middleware])


batched = agent()
per_call = agent(interrupt_mode="per_call")
strict = agent({"allowed_decisions": ["approve", "reject"]})

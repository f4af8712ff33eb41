"""A support bot that remembers each customer. Run it with a customer's id: `python bot.py alice`."""

import os
import sys
from uuid import uuid4

from openai import OpenAI

from agent_memory.client import Client

INSTRUCTIONS = "You are a shop's support assistant. Answer from the help pages and from what the customer has told you."

with Client() as memory, OpenAI() as openai:
    customer = memory.subject(sys.argv[1])
    conversation = str(uuid4())
    history = []

    print("Ask a question, or type /forget to be forgotten.")
    for line in sys.stdin:
        if not (question := line.strip()):
            continue
        if question == "/forget":
            customer.erase()
            print("I have forgotten all that you told me.")
            break

        # The help pages and this customer's earlier conversations, as far as they bear on the question.
        context = customer.context(question, except_conversation=conversation)

        history.append({"role": "user", "content": question})
        completion = openai.chat.completions.create(
            model=os.environ["MODEL"],
            messages=[{"role": "system", "content": f"{INSTRUCTIONS}\n\n{context}"}, *history],
        )
        answer = completion.choices[0].message.content or ""
        history.append({"role": "assistant", "content": answer})

        customer.add(history[-2:], conversation=conversation)
        print(answer)

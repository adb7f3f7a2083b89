"""Asks the client: python ask.py "What is the rule on ...?" """

import json
import os
import sys
import urllib.request

question = json.dumps({"question": " ".join(sys.argv[1:])}).encode()
direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
with direct.open(os.environ["BUSINESS_URL"] + "/client", question) as answer:
    print(json.load(answer)["answer"])

"""The official Python MCP client, in the present revision and the one before."""

import asyncio
import hmac
import json
import unittest
import uuid

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from api import ADMIN, URL, WORDS, call

SECRET = "a webhook secret"


async def push_once_something_waits(integration):
    while not call("GET", "/v1/waits?status=pending", ADMIN)[2]["items"]:
        await asyncio.sleep(0.02)
    body = json.dumps({"ref": WORDS, "repository": {"full_name": "example/widgets"}})
    headers = {
        "X-GitHub-Event": "push",
        "X-GitHub-Delivery": str(uuid.uuid4()),
        "X-Hub-Signature-256": "sha256=" + hmac.new(SECRET.encode(), body.encode(), "sha256").hexdigest(),
    }
    assert call("POST", integration["ingest_path"], headers, body)[0] == 200


class Mcp(unittest.IsolatedAsyncioTestCase):
    async def assert_is_woken(self, mode, revision):
        new = {"provider": "github", "name": mode, "secrets": {"webhook_secret": SECRET}}
        integration = call("POST", "/v1/integrations", ADMIN, json.dumps(new))[2]
        http = httpx2.AsyncClient(headers=ADMIN, timeout=60, trust_env=False)
        transport = streamable_http_client(f"{URL}/mcp?block=50s", http_client=http)
        async with asyncio.timeout(120), http, Client(transport, mode=mode) as client:
            listed = await client.list_tools()
            wait = {"event_type": "github.push", "integration_id": integration["id"]}
            result, _ = await asyncio.gather(
                client.call_tool("event_wait", wait), push_once_something_waits(integration)
            )

            self.assertEqual(client.protocol_version, revision)
            self.assertLessEqual({"event_wait", "wait_get"}, {tool.name for tool in listed.tools})
            self.assertEqual(result.structured_content["result"]["event"]["ref"], WORDS)

    async def test_the_present_revision_lists_waits_and_is_woken(self):
        await self.assert_is_woken("auto", "2026-07-28")

    async def test_the_earlier_revision_lists_waits_and_is_woken(self):
        await self.assert_is_woken("legacy", "2025-11-25")

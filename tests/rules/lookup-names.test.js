import assert from 'node:assert/strict';
import { test } from 'node:test';
import { source } from '../support/source.js';

const { signOf } = await source('lib/rules/lookup-names.ts');
const { objectionToServer, verdictOn } = await source('lib/rules/proposal.ts');

function assertSign(sign, names) {
  const wrong = names.split(/\s+/).filter((name) => signOf(name) !== sign);
  assert.deepEqual(wrong, []);
}

test('a lookup may have a prefix, any spelling, and a noun that is also a verb', () => {
  assertSign(
    'lookup',
    `get get_issue getIssue GetIssue GET_ISSUE get-issue files.read/v2 API-retrieve-a-page jira_search listPRs
    getURLsByID mcp__create__get_issue get_post list_commits get_run get_order get_merge_request list_updates
    get_settings list_deleted_items get_uploader get_address list_releases get_latest_release release_list get_build_log issue_read pull_request_read
    tag_list git_status git_log git_diff_staged directory_tree order_details resolve-library-id get_users_and_groups
    find_user_by_name_and_zip search_and_fetch check_status 查询订单`,
  );
});

test('a write is found wherever the name hides it', () => {
  assertSign(
    'write',
    `update_note delete_note get_or_create getAndDelete read_and_ack mark_read markAsRead notes_mark_all_read
    search_and_replace find_then_archive get_by_id_and_archive fetch_and_store get_and_order post_message API-post-page
    git_commit run_query execute_query clear_list add_to_list update_status sync_status order_pizza issue_token
    unstar_repo reopen_issue rerun_job reindex_search unset_view log_status deletenote getset get_lock check_in git_fetch open_pull_request merge_pull_request
    generate_api_key resolve_comment delete2 DELETE_ALL mcp__get__put todo_write 删除笔记 查询并更新`,
  );
});

test('a name that depends on the order of calls is no lookup', () => {
  assertSign(
    'order',
    'wait_for waitFor select-table take_screenshot get_next_task queue_pop poll_status read_process_output sequentialthinking',
  );
});

test('a name that says nothing, or has a verb that we do not know after "and", is neither', () => {
  assertSign(
    'none',
    'echo open_nodes generate_pin_map calculate_refund load_tools get_and_frobnicate frobnicate_from_list recall',
  );
  assert.equal(signOf(''), 'none');
});

test('it takes both signs to overlap by default, and a write is never proposed', () => {
  const verdicts = (hint) => ['get_note', 'echo', 'update_note', 'wait_for'].map((name) => verdictOn(name, hint));
  assert.deepEqual(verdicts(true), ['declared', 'hinted', 'write', 'order']);
  assert.deepEqual(verdicts(undefined), ['likely', 'other', 'other', 'other']);
  assert.deepEqual(verdicts(false), ['other', 'other', 'other', 'other']);
});

test('nothing is proposed on a server that drives a browser or keeps a train of thought', () => {
  const signs = ['navigate_page', 'browser_close', 'page_click', 'sequentialthinking', 'get_click_counts'];
  const objections = signs.map((name) => objectionToServer(['list_messages', name]));
  assert.deepEqual(objections, ['browser', 'browser', 'browser', 'thoughts', undefined]);
  assert.deepEqual(
    [verdictOn('list_pages', true, 'browser'), verdictOn('list_pages', undefined, 'browser')],
    ['browser', 'other'],
  );
});

"""After each step: who is where, what the race adds to the rewards, and whether it is over."""

import warp as wp

from track_gen._src.runtime.shared.rows import selected
from track_gen._src.sim.tasks.episodes import bounded_reward, has_finished
from track_gen._src.sim.tasks.race.rules import ALL, ANY, FIELD, Field

_ONE_CONTACT = 0.5  # seconds: a scrape parts and meets again many times


@wp.func
def _leads(field: Field, a: int, b: int) -> bool:
    table, episodes = field.standings, field.episodes
    if table.finished[a] != table.finished[b]:
        return table.finished[a] != 0
    lead = wp.float64(table.progress[a] - table.progress[b])
    if table.finished[a] != 0:
        lead = episodes.current[b].crossed_at - episodes.current[a].crossed_at
    return lead > wp.float64(0.0) or (lead == wp.float64(0.0) and a < b)


@wp.func
def _rank(field: Field, start: int, block: wp.array2d[float]) -> None:
    for a in range(start, start + field.agents):
        ahead = int(0)
        for b in range(start, start + field.agents):
            ahead += int(_leads(field, b, a))
        field.standings.position[a] = ahead + 1
        block[a, 0] = float(ahead) / float(field.agents - 1)


@wp.kernel(enable_backward=False)
def line_up(first: int, mask: wp.array[int], field: Field) -> None:
    row = first + wp.tid()
    if selected(mask, row):
        table = field.standings
        table.overtakes[row] = 0
        table.overtaken[row] = 0
        table.contacts[row] = 0
        table.hit[row] = -1
        table.hit_by[row] = -1
        table.racing[row] = 1
        table.finished[row] = 0
        table.present[row] = 1


@wp.kernel(enable_backward=False)
def rank_grid(first: int, mask: wp.array[int], field: Field, block: wp.array2d[float]) -> None:
    e = first + wp.tid()
    if not selected(mask, e):
        return
    start = e * field.agents
    _rank(field, start, block)
    for a in range(start, start + field.agents):
        bits = int(0)
        for rival in range(field.agents):
            bits = bits | (int(_leads(field, a, start + rival)) << rival)
        field.ahead_of[a] = bits


@wp.func
def _count_overtakes(field: Field, start: int, rewards: wp.array[float]) -> None:
    table, prize = field.standings, bounded_reward(field.rules[0].overtake_reward)
    for a in range(start, start + field.agents):
        for b in range(start, start + field.agents):
            lead, bit = table.progress[a] - table.progress[b], 1 << (b - start)
            clear = lead > 0.5 * (field.size[a] + field.size[b])
            if clear and field.ahead_of[a] & bit == 0 and table.racing[a] * table.racing[b] != 0:
                field.ahead_of[a] = field.ahead_of[a] | bit
                field.ahead_of[b] = field.ahead_of[b] & ~(1 << (a - start))
                table.overtakes[a] = table.overtakes[a] + 1
                table.overtaken[b] = table.overtaken[b] + 1
                rewards[a] = rewards[a] + prize
                rewards[b] = rewards[b] - prize


@wp.func
def _count_contact(field: Field, row: int) -> None:
    table, now = field.standings, field.episodes.current[row].steps
    if table.hit[row] >= 0 or table.hit_by[row] >= 0:
        apart = float(now - field.touched_at[row] - 1) * field.episodes.dt
        if table.contacts[row] == 0 or apart > _ONE_CONTACT:
            table.contacts[row] = table.contacts[row] + 1
        field.touched_at[row] = now


@wp.func
def _pay(field: Field, start: int, row: int, rewards: wp.array[float]) -> None:
    """One that is out still gets its share, so a team is paid just what its members earn."""
    rules, episodes = field.rules[0], field.episodes
    end, reward, out = start + field.agents - episodes.opponents, float(rewards[row]), episodes.out
    if row < end:
        total, members = float(0.0), float(0.0)
        for mate in range(start + (row - start) % rules.teams, end, rules.teams):
            total += rewards[mate]
            members += 1.0
        reward = wp.lerp(reward, total / members, rules.team_share)
    earned = episodes.current[row].earned + wp.float64(reward) - wp.float64(out.reward[row])
    episodes.current[row].earned = earned
    out.reward[row] = reward
    out.episode_return[row] = float(earned)


@wp.kernel(enable_backward=False)
def judge_race(
    first: int, field: Field, rewards: wp.array[float], block: wp.array2d[float]
) -> None:
    """`rewards` is room for each agent's own."""
    start, rules = (first + wp.tid()) * field.agents, field.rules[0]
    end, table, episodes = start + field.agents, field.standings, field.episodes
    out, racing, learners = episodes.out, int(0), field.agents - episodes.opponents
    for row in range(start, end):
        if episodes.current[row].blocked != 0:  # without room, they were set down anyhow
            table.hit[row] = -1
            table.hit_by[row] = -1
        fine = wp.where(table.hit[row] >= 0, bounded_reward(rules.ram_penalty), 0.0)
        rewards[row] = wp.where(table.racing[row] != 0, out.reward[row] - fine, 0.0)
    _count_overtakes(field, start, rewards)
    for row in range(start, end):
        _pay(field, start, row, rewards)
        if table.racing[row] != 0:
            _count_contact(field, row)
            if out.done[row] != 0:
                finished = has_finished(episodes.task[0], episodes.current[row])
                wrecked = int(rules.wrecks) != 0 and out.crashed[row] * out.terminated[row] != 0
                table.racing[row] = 0
                table.finished[row] = int(finished)
                table.present[row] = int(wrecked and not finished)
        racing += wp.where(row - start < learners or int(rules.ends) == FIELD, table.racing[row], 0)
    _rank(field, start, block)
    over = wp.where(int(rules.ends) == ANY, racing < learners, table.racing[start] == 0)
    over = wp.where(int(rules.ends) == ALL or int(rules.ends) == FIELD, racing == 0, over)
    for row in range(start, end):
        out.done[row] = int(over)
        if over and table.racing[row] != 0:
            out.truncated[row] = 1
            table.racing[row] = 0

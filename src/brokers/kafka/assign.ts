import type { GroupAssignment, GroupPartitionsAssigner } from '@platformatic/kafka';

/** Deals out partitions in turn. The client's own assigner takes every member to read the leader's topics. */
export const assignInTurn: GroupPartitionsAssigner = (_leader, members, _topics, metadata) => {
  const hands = [...members.keys()].sort().map((memberId) => ({
    memberId,
    assignments: new Map<string, GroupAssignment>(),
  }));
  let turn = 0;
  for (const [topic, { partitionsCount }] of metadata.topics) {
    const readers = hands.filter(({ memberId }) => members.get(memberId)?.topics?.includes(topic));
    for (const { assignments } of readers) assignments.set(topic, { topic, partitions: [] });
    for (let partition = 0; partition < partitionsCount; partition++) {
      readers[turn++ % readers.length]?.assignments.get(topic)?.partitions.push(partition);
    }
  }
  return hands;
};

// Descriptions travel through the transport itself, in records of one size.
#include "distributed/agreement.hpp"

#include <algorithm>

#include "ir/fail.hpp"

namespace cubelet::distributed {
namespace {

/// Padded with spaces. One that is too long ends in a hash of the whole.
std::string record_of(const std::string& description) {
  std::string record = description;
  if (record.size() > kRecordBytes) {
    const std::string tail = fmt::format("... (hash {:x})", std::hash<std::string>()(description));
    record.replace(kRecordBytes - tail.size(), std::string::npos, tail);
  }
  record.resize(kRecordBytes, ' ');
  return record;
}

std::string without_padding(const std::string& record) { return record.substr(0, record.find_last_not_of(' ') + 1); }

Buffer<Any> upload_text(const Device& device, const std::string& text) {
  Buffer<Any> buffer = device.empty(DType::U8, text.size());
  buffer.upload_bytes(std::as_bytes(std::span(text)));
  return buffer;
}

std::string download_text(const Buffer<Any>& buffer) {
  std::string text(buffer.size(), ' ');
  buffer.download_bytes(std::as_writable_bytes(std::span(text)));
  return text;
}

/// The record of each rank, in their order.
std::string gather_records(const Call& call, const std::string& description) {
  const Member& member = call.member;
  std::string records;
  call.communicate([&] {
    const Buffer<Any> all = member.device.empty(DType::U8, kRecordBytes * member.size);
    member.transport->all_gather(upload_text(member.device, record_of(description)), all);
    records = download_text(all);
  });
  return records;
}

}  // namespace

void announce_refusal(const Call& call) {
  gather_records(call, fmt::format("{} with arguments that it refuses", call.name));
}

void require_agreement(const Call& call, const std::string& description) {
  const std::string records = gather_records(call, description);
  const std::string first = records.substr(0, kRecordBytes);
  for (int rank = 1; rank < call.member.size; ++rank) {
    if (const std::string other = records.substr(rank * kRecordBytes, kRecordBytes); other != first) {
      call.refuse(fmt::format("the ranks disagree. Rank 0 has {}, and rank {} has {}.", without_padding(first), rank,
                              without_padding(other)));
    }
  }
}

std::vector<Statement> find_objections(const Call& call, std::span<const Statement> statements) {
  if (statements.empty()) return {};
  const Member& member = call.member;
  std::string ours;
  for (const Statement& statement : statements) ours += record_of(statement.description);

  std::string theirs;
  call.communicate([&] {
    const Buffer<Any> outgoing = upload_text(member.device, ours);
    const Buffer<Any> incoming = member.device.empty(DType::U8, ours.size());
    std::vector<Parcel> sends;
    std::vector<Parcel> receives;
    for (std::size_t i = 0; i < statements.size(); ++i) {
      sends.push_back({outgoing.slice(i * kRecordBytes, kRecordBytes), statements[i].peer});
      receives.push_back({incoming.slice(i * kRecordBytes, kRecordBytes), statements[i].peer});
    }
    member.transport->exchange(sends, receives, {});
    theirs = download_text(incoming);
  });

  std::vector<Statement> objections;
  for (std::size_t i = 0; i < statements.size(); ++i) {
    const std::string record = theirs.substr(i * kRecordBytes, kRecordBytes);
    if (record != ours.substr(i * kRecordBytes, kRecordBytes)) {
      objections.push_back({statements[i].peer, without_padding(record)});
    }
  }
  return objections;
}

}  // namespace cubelet::distributed

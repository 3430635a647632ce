// The types that the messages and callbacks of cube groups are written with.

namespace AscendC {
// It is one byte wide, because it is a message's first byte in GM.
enum class CubeMsgState : uint8_t { FREE, VALID, QUIT, FAKE };

struct CubeGroupMsgHead {
    CubeMsgState msgState = CubeMsgState::FREE;
    uint8_t aivID;
};

template <int32_t A, int32_t B> struct IsEqual {};
template <int32_t A> struct IsEqual<A, A> { using Type = void; };
}

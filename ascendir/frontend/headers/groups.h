// Cube groups, and the types that their messages and callbacks are written with.

namespace AscendC {
struct CubeGroupMsgHead {
    CubeMsgState msgState = CubeMsgState::FREE;
    uint8_t aivID;
};

template <int32_t A, int32_t B> struct IsEqual {};
template <int32_t A> struct IsEqual<A, A> { using Type = void; };

inline namespace __api {
class KfcWorkspace : public __kfc_workspace {
public:
    KfcWorkspace(GM_ADDR workspace);
};

template <typename Message> class CubeResGroupHandle : public __cube_group {
public:
    CubeResGroupHandle();
    CubeResGroupHandle(GM_ADDR, __Number start, __Number size, __Number queues, __Number event);
    template <PipeMode Mode = PipeMode(0)> Message* AllocMessage();
    template <PipeMode Mode = PipeMode(0)> uint16_t PostMessage(Message* place, Message& message);
    uint16_t PostFakeMsg(Message* place);
    uint16_t FreeMessage(Message* place);
    uint16_t FreeMessage(Message* place, CubeMsgState waitState);
};
}

// What an AIC of the group does. The translator runs each function when it is needed.
template <typename Worker, typename Callback, typename Message> struct __Server {
    Worker mm;
    Callback callback;
    void Init(GM_ADDR tiling) { callback.Init(callback, mm, tiling); }
    void Call(Message* message, CubeResGroupHandle<Message>& group) { callback.Call(mm, message, group); }
};

template <typename Server, typename Message>
CubeResGroupHandle<Message> __create_group(KfcWorkspace&, __Number, __Number, __Number, GM_ADDR);

template <int Id, typename Worker, template <typename, typename> class Callback, typename Message>
CubeResGroupHandle<Message> CreateCubeResGroup(KfcWorkspace& workspace, int64_t start, int64_t size,
                                               int64_t queues, GM_ADDR tiling) {
    using Server = __Server<Worker, Callback<Worker, Message>, Message>;
    if (false) {  // It has clang instantiate them.
        Server server;
        CubeResGroupHandle<Message> group;
        server.Init(tiling);
        server.Call(nullptr, group);
    }
    return __create_group<Server, Message>(workspace, start, size, queues, tiling);
}
}

// TMPipe: a ring of tiles between the two kinds of core, whose author says when it waits and signals.
// Only for a source that names TMPipe

#ifdef __FIRST_READING
namespace pto {
enum class FIFOType : uint8_t { GM_FIFO, VEC_FIFO, MAT_FIFO };
enum class VecCubeRatio : uint8_t { V2C1_VECS = 2 };

template <uint8_t Flag, FIFOType Kind, uint8_t Depth, uint8_t Period, typename Made, typename Taken, bool UnitFlag = false,
          uint8_t LocalDepth = 2, VecCubeRatio = VecCubeRatio::V2C1_VECS>
struct TMPipe {
    using T = typename Taken::DType;
    struct DataFiFo { static constexpr int fifoDepth = Depth, fifoPeriod = Period; };
    static constexpr bool is_c2v = Made::Loc == TileType::Acc, is_v2c = !is_c2v, __is_in_gm = Kind == FIFOType::GM_FIFO;
#ifdef __DAV_CUBE__
    static constexpr bool __makes = is_c2v;
#else
    static constexpr bool __makes = is_v2c;
#endif
    using __Signals = TSync_Custom<__is_in_gm ? (is_c2v ? SyncOpType::TSTORE_C2GM : SyncOpType::TSTORE_V2GM)
                                              : (is_c2v ? SyncOpType::TMOV_C2UB : SyncOpType::TINSERT_V2L1), SyncOpType::TLOAD>;
    struct __End {
        int tile_id = 0, sub_tile_id = 0, entryOffset = 0;
        bool __waits = true, __signals = true;
        void setTileId(int tile, int part) { tile_id = tile, sub_tile_id = part; }
        void setEntryOffset(int bytes) { entryOffset = bytes; }
        uint64_t __slot(uint64_t bytes) const { return uint32_t(tile_id % Depth) * bytes; }
    };
    struct : __End {
        void setAllocateStatus(bool on) { this->__waits = on; }
        void setRecordStatus(bool on) { this->__signals = on; }
        void allocate() const { if constexpr (__makes) __Signals{Flag}.allocate(); }
        void record() const { if constexpr (__makes) __Signals{Flag}.record(); }
    } prod;
    struct : __End {
        void setWaitStatus(bool on) { this->__waits = on; }
        void setFreeStatus(bool on) { this->__signals = on; }
        void wait() const { if constexpr (!__makes) __Signals{Flag}.wait(); }
        void free() const { if constexpr (!__makes) __Signals{Flag}.free(); }
    } cons;
    uint8_t* __ring;
    uint32_t __local;

    explicit TMPipe(T* ring, uint32_t local = 0) : __ring((uint8_t*)ring), __local(local) { cons.free(); }
    explicit TMPipe(uint32_t local) : __local(local) { cons.free(); }
    ~TMPipe() { prod.allocate(); }

    // In GM, a slot holds the wider tile as panels of the narrower one's width.
    static constexpr int __panel = is_c2v ? Made::Cols : Taken::Cols, __panels = (is_c2v ? Taken::Cols : Made::Cols) / __panel;
    static constexpr int __rows = is_c2v ? Made::Rows : Taken::Rows, __whole = __panels * __rows * __panel * sizeof(T);
    template <int Rows> auto __in_gm(const __End& end, int panel = 0) const {
        T* first = (T*)(__ring + end.__slot(__whole) + end.entryOffset);
        return GlobalTensor<T, Shape<1, 1, 1, Rows, __panel>, Stride<1, 1, 1, __panel, 1>>(first + panel * __rows * __panel);
    }
    template <typename Wide, typename Move> static void __by_panel(Wide& tile, Move move) {
        for (int panel = 0; panel < __panels; ++panel) {
            Tile<TileType::Vec, T, Wide::Rows, Wide::Cols, BLayout::RowMajor, Wide::Rows, __panel> part((__ubuf__ T*)tile.data() + panel * __panel, __Alias{});
            move(part, panel);
        }
    }

    void __push(Made& tile) {
        constexpr bool byRows = Made::Rows != Taken::Rows;
        if constexpr (__is_in_gm && is_c2v) TSTORE<UnitFlag ? STPhase::Final : STPhase::Unspecified>(__in_gm<Made::Rows>(prod), tile);
        else if constexpr (__is_in_gm) __by_panel(tile, [&](auto& part, int panel) { TSTORE(__in_gm<Made::Rows>(prod, panel), part); });
        else if constexpr (is_c2v) {
            Tile<TileType::Vec, T, Taken::Rows, Taken::Cols> slot((__ubuf__ T*)(__local + prod.__slot(Taken::Numel * sizeof(T)) + prod.entryOffset), __Alias{});
            TMOV<byRows ? AccToVecMode::DualModeSplitM : AccToVecMode::DualModeSplitN>(slot, tile);
        } else {
            Taken slot((__cbuf__ T*)(__local + prod.__slot(Taken::Numel * sizeof(T))), __Alias{});
            TINSERT(slot, tile, byRows ? Taken::Rows / 2 * get_subblockid() : 0, byRows ? 0 : Made::Cols * get_subblockid());
        }
    }
    void __pop(Taken& tile) {
        if constexpr (LocalDepth > 0) TASSIGN(tile, __local + cons.tile_id % LocalDepth * Taken::Numel * sizeof(T));
        if constexpr (is_c2v) __by_panel(tile, [&](auto& part, int panel) { TLOAD(part, __in_gm<Taken::Rows>(cons, panel)); });
        else TLOAD(tile, __in_gm<Taken::Rows>(cons));
    }
};

// On a5 the author counts the tiles, and frees a local slot.
template <typename D, typename P, typename = typename P::__Signals> inline void TPUSH(D& tile, P& pipe) {
    if (pipe.prod.__waits) pipe.prod.allocate();
    pipe.__push(tile);
    pipe.prod.tile_id += __NPU_ARCH__ == 2201;
    if (pipe.prod.__signals) pipe.prod.record();
}
template <typename D, typename P, typename = typename P::__Signals> inline void TPOP(D& tile, P& pipe) {
    if (pipe.cons.__waits) pipe.cons.wait();
    if constexpr (P::__is_in_gm) {
        pipe.__pop(tile);
        pipe.cons.tile_id += __NPU_ARCH__ == 2201;
        if (pipe.cons.__signals) pipe.cons.free();
    }
}
template <typename P, typename = typename P::__Signals> inline void TFREE(P& pipe) {
    if (__NPU_ARCH__ != 2201 && pipe.cons.__signals) pipe.cons.free();
}
}
#endif
